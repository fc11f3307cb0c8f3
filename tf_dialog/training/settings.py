"""Lays a preset and a user's choices over a model's settings."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tf_dialog.errors import InputError
from tf_dialog.models.base import DialogModel, Settings

_BOOLEANS = ("false", "true", "0", "1", "no", "yes", "off", "on")


def resolve(
    model_class: type[DialogModel],
    overrides: Mapping[str, Any] | Settings | None = None,
    preset: str | None = None,
    base: Settings | None = None,
) -> Settings:
    """Returns `base`, or the defaults, under the preset, under the overrides.

    An override may be text, as a command line gives it, whatever the type of its setting.
    """
    if isinstance(overrides, Settings):
        return overrides
    if preset is not None and preset not in model_class.presets:
        known = ", ".join(model_class.presets) or "none"
        raise InputError(f"{model_class.__name__} has no preset {preset!r}; its presets: {known}")
    defaults = model_class.settings_class()
    chosen = dict(model_class.presets[preset]) if preset else {}
    for name, value in (overrides or {}).items():
        if name not in vars(defaults):
            known = ", ".join(vars(defaults))
            raise InputError(f"{model_class.__name__} has no setting {name!r}; it has: {known}")
        chosen[name] = _typed(name, value, type(getattr(defaults, name)))
    return dataclasses.replace(base or defaults, **chosen)


def _typed(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return bool(_BOOLEANS.index(value.lower()) % 2) if kind is bool else kind(value)
    except ValueError:
        expected = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise InputError(f"{name} takes {expected}, not {value!r}") from None
