"""A table of a results folder is declared once. Its writer and its readers import that declaration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from survtrack.core.arrays import Array
from survtrack.core.errors import listed

if TYPE_CHECKING:
    import pandas as pd

# What a fitted step says of itself: small tables by name, each as columns by name.
Records = dict[str, dict[str, Array]]


@dataclass(frozen=True, eq=False)
class TableSpec:
    """`name` is that of its files under tables/, and is part of the stored format.

    A table that is `per_subject` has rows that each describe one subject, and never leaves the machine unasked.
    """

    name: str
    columns: Sequence[str]
    per_subject: bool

    def checked(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the declared columns, in their order. One with no rows may lack them."""
        if len(table):
            self._require_columns(table.columns.tolist())
        return table.reindex(columns=list(self.columns))

    def record(self, **columns: Array) -> Records:
        """As a model or selector gives it. A study adds the columns `model`, `repeat` and `fold`."""
        if self.per_subject:
            raise TypeError(f"A model's records are shared, so they cannot hold {self.name}.")
        self._require_columns(list(columns))
        return {self.name: columns}

    def _require_columns(self, present: list[str]) -> None:
        if set(present) != set(self.columns):
            raise TypeError(f"Table {self.name} declares {listed(self.columns, 30)}, but has {listed(present, 30)}.")


Tables = dict[TableSpec, "pd.DataFrame"]
