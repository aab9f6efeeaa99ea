"""What makes a user's model the same model: its settings, and the code of every class and function in it."""

import dis
import functools
import types
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from survtrack.core.cache import fingerprint
from survtrack.core.estimator import Estimator
from survtrack.core.user_code import SESSION, is_ours

# What Python, dataclasses and scikit-learn add to a class, and where in a file or notebook it stood.
_BOOKKEEPING = ("_abc_", "__dataclass_", "__annot", "__firstlineno__", "__doc__", "__dict__", "__weakref__", "__slotn")


@dataclass(frozen=True)
class Identity:
    """`modules` have code that the model runs. `hash` covers its settings, and any code that is in no file."""

    modules: tuple[str, ...]
    hash: str


def identity_of(model: object) -> Identity:
    walk = _Walk()
    described = walk.described(model)
    modules = tuple(sorted(module for module in walk.modules if not is_ours(module)))
    return Identity(modules, fingerprint(described))


def is_plain(value: object) -> bool:
    """Whether a study file could hold it."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, bool | int | float | str)


@dataclass
class _Walk:
    modules: set[str] = field(default_factory=set)
    # Each is held, so that its id is not used again.
    seen: dict[int, object] = field(default_factory=dict)

    def described(self, value: Any) -> Any:
        """As JSON values that are the same in every process."""
        if isinstance(value, list | tuple):
            return [self.described(item) for item in value]
        if is_plain(value):
            return value
        if isinstance(value, dict):
            return [self.described(pair) for pair in value.items()]
        if isinstance(value, set | frozenset):
            return sorted(str(self.described(item)) for item in value)
        if isinstance(value, np.ndarray | np.generic | pd.DataFrame | pd.Series | pd.Index | bytes):
            return joblib.hash(value)
        if isinstance(value, types.ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, types.CodeType):
            return [value.co_code.hex(), value.co_names, self.described(value.co_consts)]
        if isinstance(value, functools.partial):
            return self.described([value.func, value.args, value.keywords])
        if isinstance(value, property):
            return self.described([value.fget, value.fset])
        if isinstance(value, staticmethod | classmethod):
            return self.described(value.__func__)
        if isinstance(value, types.MethodType):
            return self.described([value.__func__, value.__self__])
        return self._definition(value) if hasattr(value, "__qualname__") else self._instance(value)

    def _definition(self, value: Any) -> Any:
        module = getattr(value, "__module__", None) or "builtins"
        self.modules.add(module)
        name = f"{module}:{value.__qualname__}"
        is_in_a_file = module != SESSION and "<" not in value.__qualname__
        if is_in_a_file or not self._is_new(value):
            return name
        if isinstance(value, type):
            members = {key: item for key, item in vars(value).items() if not key.startswith(_BOOKKEEPING)}
            return [name, self.described(value.__bases__), self.described(sorted(members.items()))]
        if not isinstance(value, types.FunctionType):
            return [name, self.described(getattr(value, "__wrapped__", None))]
        used = {key: value.__globals__[key] for key in _names_in(value.__code__) if key in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [name, self.described([value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed])]

    def _instance(self, value: Any) -> Any:
        if isinstance(value, Estimator):
            state = {name: getattr(value, name) for name in value.stored_parameters()}
        elif isinstance(value, BaseEstimator):
            state = value.get_params(deep=False)
        else:
            state = getattr(value, "__dict__", {}) if self._is_new(value) else {}
        return self.described([type(value), state])

    def _is_new(self, value: object) -> bool:
        is_new = id(value) not in self.seen
        self.seen[id(value)] = value
        return is_new


def _names_in(code: types.CodeType) -> list[str]:
    """The global names that it reads. An attribute that shares a name with a notebook's variable is none."""
    own = [each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    inner = [name for each in code.co_consts if isinstance(each, types.CodeType) for name in _names_in(each)]
    return sorted({*own, *inner})
