"""How much room a table's columns need, so that a page can tell where it must stack their cells."""

import math
import re
from dataclasses import dataclass

from survtrack.report.blocks import Table

# Widths are in digits of the table's type. No number is as long as this, so only names are ever broken.
LONGEST_WORD = 20
_PADDING = 1.9
_BOLD = 1.15
_SMALL_PRINT = 0.85
# Past this many lines, a cell is easier to read with the whole width of the page.
_MOST_LINES = 3
_WIDEST_TEXT = 24


@dataclass(frozen=True)
class Column:
    heading: str
    is_label: bool
    width: int
    has_long_words: bool


def columns_of(table: Table) -> list[Column]:
    return [
        _column(str(heading), [str(cell) for cell in cells], place < table.label_columns)
        for place, (heading, cells) in enumerate(table.frame.items())
    ]


def least_width(table: Table) -> int:
    return math.ceil(sum(column.width + _PADDING for column in columns_of(table)))


def _column(heading: str, cells: list[str], is_label: bool) -> Column:
    word = _BOLD * _longest_word(heading)
    text = 0.0
    for cell in cells:
        main, _, detail = cell.partition("\n")
        word = max(word, _longest_word(main), _SMALL_PRINT * _longest_word(detail))
        text = max(text, len(main) / _MOST_LINES, _SMALL_PRINT * len(detail) / 2)
    width = max(min(word, LONGEST_WORD), min(text, _WIDEST_TEXT))
    return Column(heading, is_label, math.ceil(width), word > LONGEST_WORD)


def _longest_word(text: str) -> int:
    """A line may also end at a hyphen between letters."""
    return max(map(len, re.split(r"\s|(?<=[a-z]-)(?=[A-Za-z])", text)))
