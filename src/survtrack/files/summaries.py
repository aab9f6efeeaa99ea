"""Rows below a table that sum it up, and are no subjects."""

import re

import numpy as np
import pandas as pd

from survtrack.files.cells.labels import MISSING, as_text

_MOST_ROWS = 12
_PLAIN = re.compile(r"(grand |sub ?|column )?(totals?|sum|mean|median|average)(\W.*)?", re.IGNORECASE)
# These could be a name or a label, except below numbered subjects.
_SHORT = re.compile(
    r"(n|count|min(imum)?|max(imum)?|range|avg|s\.?[de]\.?|sem|st(andard|d)?\W?(dev\w*)?|var(iance)?|iqr|q[13]|\d\d%|"
    r"mode|all|overall)( ?[(:=].*)?",
    re.IGNORECASE,
)


def count_summary_rows(frame: pd.DataFrame) -> int:
    """They are known by their label, or by holding the sums or averages of the rows above."""
    first = frame.iloc[:, 0]
    is_numbered = all(re.search(r"\d", as_text(cell)) for cell in first.iloc[: len(frame) // 2][:50])
    count = 0
    for row in range(len(frame) - 1, max(len(frame) - 1 - _MOST_ROWS, 0), -1):
        column, label = _label(frame.iloc[row, :3])
        if _PLAIN.fullmatch(label) or (is_numbered and column == 0 and _SHORT.fullmatch(label)):
            if (frame.iloc[:row, column].astype(str) == label).any():
                break
            count = len(frame) - row
        elif not is_numbered or re.search(r"\d", as_text(first.iloc[row])):
            break
        elif _sums_up(frame.iloc[: row + 1, 1:50]):
            count = len(frame) - row
    return count


def _label(cells: pd.Series) -> tuple[int, str]:
    """The first filled cell, and its position."""
    texts = enumerate(map(as_text, cells))
    return next(((k, text) for k, text in texts if text.casefold() not in MISSING), (0, ""))


def _sums_up(frame: pd.DataFrame) -> bool:
    """Whether the last row is, to its rounding, one statistic of every varied column in which it has a number."""
    numbers = frame.select_dtypes("number").astype(float)
    above = numbers.iloc[:-1]
    above = above.loc[:, (above.nunique() > 10) & numbers.iloc[-1].notna()]
    if above.shape[1] < 2:
        return False
    last = numbers.iloc[-1][above.columns]
    rounding = np.where(last % 1 == 0, 0.5, 0.051).clip(max=above.std().to_numpy() / 10)
    return any((np.abs(last - above.agg(statistic)) <= rounding).all() for statistic in ("sum", "mean", "median"))
