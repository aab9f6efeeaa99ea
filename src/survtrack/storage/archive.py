"""Objects as an .npz archive: their arrays, and the rest as JSON. Loading unpickles nothing."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from survtrack.core.arrays import Array
from survtrack.core.errors import InputError
from survtrack.core.stored import Storable
from survtrack.storage.migrations import format_1_record, migrate
from survtrack.storage.objects import as_record, built
from survtrack.storage.record import Record

FORMAT_VERSION = 2


def to_bytes(value: object) -> bytes:
    arrays: dict[str, Any] = {}
    document = json.dumps({"format": FORMAT_VERSION, "value": _encode(value, arrays)})
    buffer = io.BytesIO()
    np.savez(buffer, document=np.frombuffer(document.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def load[T](path: Path, expected: type[T]) -> T:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            document = json.loads(arrays["document"].tobytes())
            check_format(document["format"], path)
            plain = _decode(document["value"], arrays)
        migrate(plain)
        value = built(plain)
        if not isinstance(value, expected):
            raise TypeError(f"it holds a {type(value).__name__}")
    except InputError:
        raise
    except (zipfile.BadZipFile, EOFError, ValueError, KeyError, TypeError, AttributeError) as error:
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
        record = as_record(value)
        params = {name: _encode(item, arrays) for name, item in record.params.items()}
        state = None if record.state is None else {key: _encode(item, arrays) for key, item in record.state.items()}
        return {"kind": record.tag, "version": record.version, "params": params, "state": state}
    raise TypeError(f"a {type(value).__name__} cannot be stored as arrays and JSON")


def _decode(node: Any, arrays: Any) -> Any:
    def each_of(values: dict[str, Any]) -> dict[str, Any]:
        return {key: _decode(item, arrays) for key, item in values.items()}

    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"array": name}:
            return arrays[name]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"kind": tag, "version": version, "params": params, "state": state}:
            return Record(tag, version, each_of(params), None if state is None else each_of(state))
        case {"class": class_path, "state": attributes}:
            return format_1_record(class_path, each_of(attributes))
    return node
