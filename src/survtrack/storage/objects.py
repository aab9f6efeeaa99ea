"""Between objects and records. Each way, the state must be just what the class declares."""

from collections.abc import Collection, Iterator
from typing import Any

from survtrack.core.errors import InputError, listed
from survtrack.core.stored import Storable, Stored
from survtrack.core.trust import trusted_object
from survtrack.core.user_code import is_ours
from survtrack.storage import kinds
from survtrack.storage.migrations import current_version
from survtrack.storage.record import Record

# Marks the key of an attribute that a user's class did not list, so that it cannot clash with one that is listed.
_UNLISTED = "."


def is_import_path(tag: str) -> bool:
    """A user's class is stored under its import path."""
    return ":" in tag


def as_record(value: Storable) -> Record:
    cls = type(value)
    tag = _tag(cls)
    declared = cls.stored_state()
    attributes = {name: item for name, item in vars(value).items() if not name.startswith("_")}
    params = {name: attributes.pop(name) for name in cls.stored_parameters()}
    if params and not attributes:
        return Record(tag, current_version(tag), params, None)
    if is_import_path(tag):
        declared = _with_all(declared, attributes)
    _require_same(f"{cls.__name__}, by its `stored`,", attributes, declared.keys, declared.optional)
    return Record(tag, current_version(tag), params, {declared.keys[name]: item for name, item in attributes.items()})


def storables_within(value: Any) -> Iterator[Storable]:
    """Every object that would be stored with `value`."""
    if isinstance(value, Storable):
        yield value
        record = as_record(value)
        yield from storables_within([record.params, record.state])
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from storables_within(item)


def built(value: Any) -> Any:
    """`value`, with an object in place of each record."""
    if type(value) in (list, tuple):
        return type(value)(map(built, value))
    if type(value) is dict:
        return {key: built(item) for key, item in value.items()}
    return _object_of(value) if isinstance(value, Record) else value


def _object_of(record: Record) -> Storable:
    cls = _users_class(record.tag) if is_import_path(record.tag) else kinds.class_of(record.tag)
    if record.version > current_version(record.tag):
        raise InputError(f"A later survtrack stored this {record.tag}, as version {record.version}. Upgrade it.")
    value = cls(**built(record.params)) if cls.stored_parameters() else object.__new__(cls)
    if record.state is None and cls.stored_parameters():
        return value
    state = record.state or {}
    declared = cls.stored_state()
    if is_import_path(record.tag):
        declared = _with_all(declared, [key.removeprefix(_UNLISTED) for key in state if key.startswith(_UNLISTED)])
    attribute_of = {key: name for name, key in declared.keys.items()}
    _require_same(f"its {record.tag}", state, attribute_of, [declared.keys[name] for name in declared.optional])
    vars(value).update({attribute_of[key]: built(item) for key, item in state.items()})
    return value


def _tag(cls: type) -> str:
    path = f"{cls.__module__}:{cls.__qualname__}"
    if is_ours(cls.__module__) or path in kinds.paths().values():
        return kinds.tag_of(cls)
    if "<" in cls.__qualname__:
        raise TypeError(f"{cls.__name__} is defined within a function")
    return path


def _users_class(path: str) -> type[Storable]:
    cls = trusted_object(path)
    if not (isinstance(cls, type) and issubclass(cls, Storable)):
        raise TypeError(f"{path} is no model")
    return cls


def _with_all(declared: Stored, attributes: Collection[str]) -> Stored:
    declared.keys = {name: _UNLISTED + name for name in attributes} | declared.keys
    return declared


def _require_same(what: str, present: Collection[str], declared: Collection[str], optional: Collection[str]) -> None:
    if lacking := sorted(set(declared) - {*present, *optional}):
        raise TypeError(f"{what} lacks {listed(lacking)}")
    if unknown := sorted(set(present) - set(declared)):
        raise TypeError(f"{what} should not have {listed(unknown)}")
