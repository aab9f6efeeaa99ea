"""The forms in which a config may name a user's models, turned into the one that is recorded."""

from collections.abc import Iterator, Mapping
from typing import Any

from survtrack.core.errors import InputError


def with_models_named(values: dict[str, Any]) -> dict[str, Any]:
    """`models` may map labels to models, and a model may be an import path or an object. All become `settings`."""
    given = values.get("models", [])
    settings = values.get("settings", {})
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",") if name.strip()]
    elif hasattr(given, "fit"):
        given = [given]
    if not (isinstance(given, list | tuple | dict) and isinstance(settings, dict)):
        return values
    pairs = list(given.items()) if isinstance(given, dict) else [(_label(model), model) for model in given]
    settings = dict(settings)
    for label, model in pairs:
        if model is not None and not (isinstance(model, str | int | float) and model == label):
            own = model if isinstance(model, dict) else {"model": model}
            if "model" in own and "model" in (settings.get(label) or {}):
                raise InputError(f"{label!r} is given two models. Keep one, or give each a label of its own.")
            settings[label] = {**(settings.get(label) or {}), **own}
    named = {"models": [label for label, _ in pairs]} if "models" in values else {}
    described = {label: _as_text(label, own) for label, own in settings.items()}
    return values | named | ({"settings": described} if described else {})


def import_paths(values: Any) -> Iterator[str]:
    """Those that a config names as models, at any depth."""
    for key, value in values.items() if isinstance(values, Mapping) else ():
        if key in ("model", "models") and isinstance(value, str | list):
            yield from (name.rpartition("+")[2] for name in _names(value) if ":" in name)
        elif key == "models" and isinstance(value, Mapping):
            yield from import_paths({"models": list(value.values())})
        yield from import_paths(value)


def _names(value: str | list[Any]) -> list[str]:
    texts = [item for item in ([value] if isinstance(value, str) else value) if isinstance(item, str)]
    return [name.strip() for text in texts for name in text.split(",")]


def _label(model: Any) -> Any:
    if isinstance(model, str):
        return model.rpartition(":")[2].replace(".", "-")
    if hasattr(model, "fit") or callable(model):
        return getattr(model, "__name__", type(model).__name__)
    return model


def _as_text(label: str, settings: Any) -> Any:
    model = settings.get("model") if isinstance(settings, dict) else None
    if model is None or isinstance(model, str | int | float | list | dict):
        return settings
    # These load scikit-learn, which a config without objects does not need.
    from survtrack.compose.catalog import MODELS
    from survtrack.compose.own_models import as_settings

    try:
        own = as_settings(model, MODELS)
    except InputError as error:
        raise InputError(f"Model {label!r}: {error}") from None
    return own | settings | {"model": own["model"], "params": own["params"] | settings.get("params", {})}
