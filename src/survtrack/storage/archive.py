"""Objects as an .npz archive: their arrays, and the rest as JSON. Loading unpickles nothing."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from survtrack.core.arrays import Array
from survtrack.core.errors import InputError
from survtrack.core.stored import Storable
from survtrack.core.trust import require_trust
from survtrack.core.user_code import look_in
from survtrack.storage import foreign
from survtrack.storage.migrations import format_1_record, migrate
from survtrack.storage.objects import as_record, built, is_import_path
from survtrack.storage.record import Record

FORMAT_VERSION = 2
_QUICKEST_COMPRESSION = 1


def to_bytes(value: object) -> bytes:
    arrays: dict[str, Any] = {}
    document = json.dumps({"format": FORMAT_VERSION, "value": _encode(value, arrays)})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        _add(file, "document", np.frombuffer(document.encode(), np.uint8), zipfile.ZIP_STORED)
        for name, array in arrays.items():
            # Measured values in double precision would take long to compress, and hardly shrink.
            _add(file, name, array, zipfile.ZIP_STORED if array.dtype == np.float64 else zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _add(file: zipfile.ZipFile, name: str, array: Array, compression: int) -> None:
    entry = zipfile.ZipInfo(f"{name}.npy")
    entry.compress_type = compression
    entry.compress_level = _QUICKEST_COMPRESSION
    with file.open(entry, "w", force_zip64=True) as stream:
        np.lib.format.write_array(stream, array, allow_pickle=False)


def load[T](path: Path, expected: type[T]) -> T:
    """Code that is not survtrack's runs only if it is trusted."""
    with _opened(path, expected.__name__) as (stored, arrays):
        if paths := sorted(set(_foreign_code(stored, arrays))):
            require_trust(paths, path)
            look_in(Path.cwd())
        plain = _decode(stored, arrays)
        migrate(plain)
        value = built(plain)
        if not isinstance(value, expected):
            raise TypeError(f"it holds a {type(value).__name__}")
    return value


def foreign_code(path: Path) -> list[str]:
    """The import path of each class or function, not survtrack's, that loading would run. This runs none."""
    with _opened(path, "model") as (stored, arrays):
        return sorted(set(_foreign_code(stored, arrays)))


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[tuple[Any, Any]]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            document = json.loads(arrays["document"].tobytes())
            check_format(document["format"], path)
            yield document["value"], arrays
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or is not a saved {kind}: {error}") from None


def _foreign_code(node: Any, arrays: Any) -> Iterator[str]:
    match node:
        case {"skops": str(name)}:
            yield from foreign.types_in(arrays[name])
        case {"kind": str(tag), "version": _} if is_import_path(tag):
            yield tag
    for item in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        if isinstance(item, dict | list):
            yield from _foreign_code(item, arrays)


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this survtrack reads up to {FORMAT_VERSION}. Upgrade it.")


def _encode(value: Any, arrays: dict[str, Array], may_be_foreign: bool = False) -> Any:
    def kept(array: Array) -> str:
        name = f"array_{len(arrays)}"
        arrays[name] = array
        return name

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"array": kept(value)}
    if isinstance(value, Storable):
        return _encode_object(value, arrays)
    # A subclass, such as a named tuple, would come back as its base.
    if may_be_foreign and type(value) not in (list, tuple, dict):
        return {"skops": kept(foreign.packed(value))}
    if isinstance(value, list):
        return [_encode(item, arrays, may_be_foreign) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays, may_be_foreign)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(pair), arrays, may_be_foreign) for pair in value.items()]}
    raise TypeError(f"a {type(value).__name__} cannot be stored as arrays and JSON")


def _encode_object(value: Storable, arrays: dict[str, Array]) -> dict[str, Any]:
    record = as_record(value)
    may_be_foreign = value.holds_foreign_objects or is_import_path(record.tag)

    def each_of(values: dict[str, Any]) -> dict[str, Any]:
        return {key: _encode(item, arrays, may_be_foreign) for key, item in values.items()}

    params = each_of(record.params)
    state = None if record.state is None else each_of(record.state)
    return {"kind": record.tag, "version": record.version, "params": params, "state": state}


def _decode(node: Any, arrays: Any) -> Any:
    def each_of(values: dict[str, Any]) -> dict[str, Any]:
        return {key: _decode(item, arrays) for key, item in values.items()}

    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"array": name}:
            return arrays[name]
        case {"skops": name}:
            return foreign.unpacked(arrays[name])
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"kind": tag, "version": version, "params": params, "state": state}:
            return Record(tag, version, each_of(params), None if state is None else each_of(state))
        case {"class": class_path, "state": attributes}:
            return format_1_record(class_path, each_of(attributes))
    return node
