"""Objects as versioned arrays and JSON. Loading builds only `Storable` classes and unpickles nothing."""

import importlib
import io
import json
import zipfile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from survtrack.core.arrays import Array
from survtrack.core.errors import InputError

FORMAT_VERSION = 2

T = TypeVar("T")


class Storable:
    """Marks a class whose attributes are its whole state.

    They may be numbers, text, arrays, other storables, and lists, tuples or dicts of those.
    Attributes that start with an underscore are not stored.
    """


def to_bytes(value: object) -> bytes:
    """An .npz archive of the arrays in `value`, with the rest as JSON in its `document` entry."""
    arrays: dict[str, Any] = {}
    document = json.dumps({"format": FORMAT_VERSION, "value": _encode(value, arrays)})
    buffer = io.BytesIO()
    np.savez(buffer, document=np.frombuffer(document.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def load(path: Path, expected: type[T]) -> T:
    try:
        with np.load(path, allow_pickle=False) as archive:
            document = json.loads(archive["document"].tobytes())
            check_format(document["format"], path)
            value = _decode(document["value"], archive)
        if not isinstance(value, expected):
            raise TypeError(f"it holds a {type(value).__name__}")
    except InputError:
        raise
    except (zipfile.BadZipFile, EOFError, ValueError, KeyError, TypeError, ImportError) as error:
        raise InputError(f"{path} is damaged, or is not a saved {expected.__name__}: {error}") from None
    return value


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this survtrack reads up to {FORMAT_VERSION}. Upgrade it.")


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, Storable):
        state = {name: _encode(item, arrays) for name, item in vars(value).items() if name[0] != "_"}
        return {"class": f"{type(value).__module__}:{type(value).__name__}", "state": state}
    raise TypeError(f"a {type(value).__name__} cannot be stored as arrays and JSON")


def _decode(node: Any, arrays: Any) -> Any:
    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"array": name}:
            return arrays[name]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"class": name, "state": state}:
            value = object.__new__(_storable_class(name))
            vars(value).update({key: _decode(item, arrays) for key, item in state.items()})
            if "levels_" in state and "numeric_" in state:
                _upgrade_preparer(vars(value))
            return value
    return node


def _storable_class(name: str) -> type[Storable]:
    module, _, attribute = name.partition(":")
    if module.startswith("survtrack."):
        found = getattr(importlib.import_module(module), attribute, None)
        if isinstance(found, type) and issubclass(found, Storable):
            return found
    raise TypeError(f"{name} is not one of survtrack's storable classes")


def _upgrade_preparer(state: dict[str, Any]) -> None:
    """Format 1 pooled no labels, and took what was unknown for the commonest level."""
    category: Any = _storable_class("survtrack.prepare.categories:Category")
    levels = state.pop("levels_")
    state["categories_"] = {name: category(own, False, np.zeros(len(own) - 1)) for name, own in levels.items()}
    state["imputed_categories_"] = list(levels) if state["imputer"] == "forest" else []
