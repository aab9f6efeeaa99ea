"""What a report is made of. All text is plain: the template escapes it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """The first `label_columns` columns hold text, and the rest numbers. A newline in a cell starts small print."""

    caption: str
    frame: pd.DataFrame
    label_columns: int = 1


@dataclass(frozen=True)
class Panel:
    """A part of a figure that can be read alone. Its size is in points."""

    svg: str
    width: float
    height: float


@dataclass(frozen=True)
class Picture:
    """`svg` is the whole figure, in which the `panels` stand so many `across`."""

    caption: str
    svg: str
    panels: list[Panel]
    across: int
    # What was drawn, for a notebook.
    figure: Any = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Bullets:
    items: list[str]
    title: str = ""


@dataclass(frozen=True)
class Headline:
    text: str


Block = str | Table | Picture | Bullets | Headline


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
