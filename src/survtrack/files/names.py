"""Finding columns by name, whatever the letter case, spaces and punctuation."""

import re
from collections.abc import Iterable

from survtrack.core.errors import InputError, suggestion


def name_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def words(name: str) -> str:
    """`daysToDeath` and `Days to death` as `days_to_death`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").casefold()


class Names:
    def __init__(self, names: Iterable[str], source: str) -> None:
        self.source = source
        self.exact = dict.fromkeys(names)
        self.by_key: dict[str, list[str]] = {}
        for name in self.exact:
            self.by_key.setdefault(name_key(name), []).append(name)

    def find(self, wanted: str) -> str | None:
        alike = self.by_key.get(name_key(wanted), [])
        return wanted if wanted in self.exact else alike[0] if len(alike) == 1 else None

    def first(self, candidates: Iterable[str]) -> str | None:
        return next(filter(None, map(self.find, candidates)), None)

    def require(self, wanted: str) -> str:
        if found := self.find(wanted):
            return found
        hint = " It is read as one column; name the separator with --sep." if len(self.exact) == 1 else ""
        raise InputError(f"{self.source} has no column {wanted!r}. {suggestion(wanted, list(self.exact))}{hint}")
