"""The default model: chooses a typed template, then points at a value for each of its slots."""

from tf_dialog.models.pointer.model import Pointer
from tf_dialog.models.pointer.settings import PointerSettings

__all__ = ["Pointer", "PointerSettings"]
