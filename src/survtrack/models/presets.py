"""Named sets of parameters, such as a paper's. A model lists its own in a class attribute, `presets`."""

from collections.abc import Mapping
from typing import Any

from survtrack.core.errors import InputError, suggestion

Presets = Mapping[str, Mapping[str, Any]]


def preset_params(model: type, name: str | None) -> dict[str, Any]:
    presets: Presets = getattr(model, "presets", {})
    if name is not None and name not in presets:
        remedy = suggestion(str(name), list(presets)) if presets else "It has none."
        raise InputError(f"{model.__name__} has no preset {name!r}. {remedy}")
    return {} if name is None else dict(presets[name])
