"""Whose code a saved model may run. A file can ask for any name, so only the person who loads it can allow one."""

import os
import pkgutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from survtrack.core.errors import InputError

VARIABLE = "SURVTRACK_TRUST"
# Each has functions that run or fetch anything, so the advice names their types singly.
_TOO_BROAD = {*sys.stdlib_module_names, "joblib", "numpy", "pandas", "scipy", "sklearn", "survtrack", "torch"}

_named: ContextVar[tuple[str, ...]] = ContextVar("trusted", default=())


@contextmanager
def trusting(names: str | Iterable[str]) -> Iterator[None]:
    """Within the block, also trust these packages, modules or classes."""
    token = _named.set((*_named.get(), *(_split(names) if isinstance(names, str) else names)))
    try:
        yield
    finally:
        _named.reset(token)


def is_trusted(path: str) -> bool:
    named = [*_named.get(), *_split(os.environ.get(VARIABLE, ""))]
    return any(f"{_dotted(path)}.".startswith(f"{_dotted(name)}.") for name in named)


def names_to_trust(paths: Iterable[str]) -> list[str]:
    """Few names that cover all the import paths."""
    dotted = [_dotted(path) for path in paths]
    return sorted({path if _package(path) in _TOO_BROAD else _package(path) for path in dotted})


def require_trust(paths: Collection[str], source: object) -> None:
    """Imports nothing."""
    if all(map(is_trusted, paths)):
        return
    names = names_to_trust(paths)
    together = ",".join(names)
    raise InputError(
        f"{source} runs code that is not survtrack's. If you trust it, name it: add --trust {together}, "
        f"or trust={names} in load_model, or set {VARIABLE}={together}."
    )


def trusted_object(path: str) -> Any:
    """What `module:name` defines. Trust in a module does not reach what it only imports, such as `os.system`."""
    require_trust([path], "This model")
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"This model needs {path}, which cannot be imported ({error}). Install it, or work in its folder."
        ) from None
    home = f"{getattr(found, '__module__', None)}:{getattr(found, '__qualname__', path.partition(':')[2])}"
    require_trust([path, home], "This model")
    return found


def _split(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _dotted(path: str) -> str:
    return path.replace(":", ".")


def _package(path: str) -> str:
    return path.partition(".")[0]
