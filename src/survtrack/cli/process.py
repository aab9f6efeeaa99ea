"""What a command does to start and end quickly. None of it is done to a program that imports survtrack."""

import atexit
import gc
import importlib
import logging
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Loading the libraries makes a million objects and no garbage. By default Python would search them after every 2,000.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# Slow to import, and named at the top of modules that a command may load and never call, scikit-learn's among them.
_SELDOM_USED = ("scipy.interpolate", "scipy.special", "scipy.stats", "scipy.optimize")


def show_messages() -> None:
    logging.basicConfig(format="survtrack: %(message)s")


def tune_process() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Python would otherwise spend a second taking the libraries apart. Other exit handlers run as ever.
    atexit.register(gc.freeze)
    for name in _SELDOM_USED:
        sys.modules.setdefault(name, _Deferred(name))


class _Deferred(ModuleType):
    """Stands for a module, which it imports when something is taken from it.

    importlib's LazyLoader does not serve, since any `import` statement that names its module sets it off.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)

    def __dir__(self) -> list[str]:
        return list(self.__all__)

    def __getattr__(self, attribute: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        value = getattr(importlib.import_module(self.__name__), attribute)
        setattr(self, attribute, value)
        return value
