"""Sets Python and TensorFlow up for a command. A program that imports us keeps its own settings."""

import atexit
import contextlib
import gc
import os
from collections.abc import Iterator

from tf_dialog.models import DEFAULT_MODEL

_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "GRPC_VERBOSITY": "NONE",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def prepare() -> None:
    """Comes before every command, and so before TensorFlow is imported."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    os.environ["KERAS_BACKEND"] = "tensorflow"  # Whatever the user's other projects run on.
    # Or a tenth of a command, and a second of its exit, goes to walking TensorFlow's modules.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextlib.contextmanager
def for_training(model: str | None) -> Iterator[None]:
    """Goes around the opening of the inputs, so that a typo need not wait for TensorFlow."""
    is_default = model in (None, DEFAULT_MODEL)
    # A pool of memory makes training faster. It gives nothing back, which would not suit a server.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    if is_default:  # Its ops are too small to gain from being split among threads.
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    yield
    if is_default:  # Rewriting its graphs takes seconds, and makes no step faster.
        import tensorflow as tf

        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
