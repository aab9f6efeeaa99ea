"""Text as labels: without stray spaces, with one spelling of each, and with the spellings of missing removed."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from survtrack.core.arrays import Integers

MISSING = frozenset({
    "", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "+nan", "nat", "null", ".", "-", "--", "'--", "---", "?",
    "\u2013", "\u2014", "missing", "unknown", "unk", "not reported", "not available", "not applicable", "blank(s)",
    "\\n", "[not available]", "[not applicable]", "[not evaluated]", "[not reported]", "[unknown]", "[discrepancy]",
    "[completed]", "[pending]", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?",
})  # fmt: skip

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\u200b\ufeff]")
_DASHES = frozenset({"-", "\u2013", "\u2014"})
_PLUS = re.compile(r"\++|\+/-|\u00b1|[1-4]\+")
_GENOTYPE = re.compile(r"([a-z])/?\1", re.IGNORECASE)


def tidy(text: str) -> str:
    text = " ".join(text.split())
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def all_tidy(cells: list[str]) -> list[str]:
    """Gene symbols seldom need any tidying, which one search of them all shows."""
    return list(map(tidy, cells)) if re.search(r"[^!#-~]", "".join(cells)) else cells


def spelling_key(label: str) -> str:
    """What spellings of one label share. In a genotype such as Aa, the letter case is the meaning."""
    if _GENOTYPE.fullmatch(label):
        return label
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").removesuffix(".")


def as_text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(int(value)) if isinstance(value, float | np.floating) and value % 1 == 0 else tidy(str(value))


def texts(column: pd.Series, missing: Iterable[str] = (), known: Collection[str] = ()) -> pd.Series:
    """The column as a categorical of tidy text, with every spelling of missing made missing.

    `known` are the labels that the column had in training, which settle what a dash means.
    """
    codes, distinct = pd.factorize(column)
    tidied = list(map(as_text, distinct.tolist()))
    usual = MISSING - _DASHES if _dash_is_negative(set(known or tidied)) else MISSING
    absent = usual | {word.casefold() for word in missing}
    return _recoded(column, codes, [None if text.casefold() in absent else text for text in tidied])


def one_spelling(column: pd.Series, known: Iterable[str] = ()) -> pd.Series:
    """Each label of `texts` in the spelling that `known` has, or else in its commonest."""
    chosen: dict[str, str] = {}
    for label in [*known, *column.value_counts(sort=False).sort_values(ascending=False, kind="stable").index]:
        chosen.setdefault(spelling_key(label), label)
    return _recoded(column, column.cat.codes, [chosen[spelling_key(label)] for label in column.cat.categories])


def identifiers(column: pd.Series) -> pd.Series:
    """Ids as typed, but for stray spaces. There may be millions, so none passes through Python."""
    if column.dtype.kind not in "iu" and not isinstance(column.dtype, pd.StringDtype):
        column = texts(column)
    ids = column.astype("string[pyarrow]").str.strip().str.strip('"')
    return ids.mask(ids.str.lower().isin(MISSING))


def _dash_is_negative(labels: set[str]) -> bool:
    """It is, beside a plus, unless 0 stands for a negative result."""
    return not _DASHES.isdisjoint(labels) and "0" not in labels and any(map(_PLUS.fullmatch, labels))


def _recoded(column: pd.Series, codes: Integers, labels: list[str | None]) -> pd.Series:
    coded = pd.Categorical(np.array([*labels, None], object))
    return pd.Series(coded[np.asarray(codes)], index=column.index, name=column.name)
