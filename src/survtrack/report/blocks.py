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
class Picture:
    caption: str
    svg: str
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
