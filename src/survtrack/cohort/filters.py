"""Row filters such as `grade in (G2, G3) and age >= 18`. They are parsed here, and never run as code."""

import operator
import re
from functools import reduce

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.core.arrays import Flags, Floats
from survtrack.core.errors import InputError, listed
from survtrack.files.cells import dates
from survtrack.files.cells.labels import spelling_key, tidy
from survtrack.files.cells.numbers import readings
from survtrack.files.table import Table

_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)"""
_NAME = rf"\s*(?P<negated>not\s+)?(?P<name>{_QUOTED}|[^=<>!]+?)"
_CONDITIONS = (
    rf"{_NAME}\s*(?P<test>[=!<>]=|[=<>])\s*(?P<value>{_QUOTED}|[^=<>\s][^=<>]*?)\s*",
    rf"{_NAME}\s+(?P<test>not in|in)\s*[(\[](?P<value>.+)[)\]]\s*",
    rf"{_NAME}\s+(?P<test>is not|is)\s+(?P<value>missing)\s*",
)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) else f"'{name}'"


def apply_filters(table: Table[DataConfig]) -> None:
    for text in table.config.where:
        used: list[str] = []
        kept = matching(table, text, used)
        table.drop(~kept, f"Rows that fail the filter on {listed(dict.fromkeys(used))}")


def matching(table: Table[DataConfig], text: str, used: list[str]) -> Flags:
    """`and` binds tighter than `or`. A missing value fails every comparison, and so passes one after `not`."""
    alternatives = (
        reduce(operator.and_, (_condition(table, part, used) for part in _split(alternative, r"\s(?:and\s|&\s)")))
        for alternative in _split(text, r"\s(?:or\s|\|\s)")
    )
    return reduce(operator.or_, alternatives)


def _split(text: str, separator: str) -> list[str]:
    """At separators that are outside quotation marks."""
    hidden = re.sub(_QUOTED, lambda found: "_" * len(found[0]), text)
    cuts = [0, *(end for found in re.finditer(separator, hidden, re.IGNORECASE) for end in found.span()), len(text)]
    return [text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _condition(table: Table[DataConfig], text: str, used: list[str]) -> Flags:
    found = next(filter(None, (re.fullmatch(form, text, re.IGNORECASE) for form in _CONDITIONS)), None)
    if found is None or _is_bracketed(found["name"]):
        raise InputError(
            f"--where: {text.strip()!r} is no condition. Write COLUMN = VALUE (or != < <= > >=), COLUMN in (A, B) "
            "or COLUMN is missing, joined by `and` and `or` without brackets. Quote text that holds those words."
        )
    name = table.names.require(_unquoted(found["name"]))
    test = found["test"].lower()
    used.append(name)
    if test in _ORDERS:
        flags = _ORDERS[test](table.moments(name), _other_side(table, name, _unquoted(found["value"])))
    else:
        column = table.texts(name)
        values = _split(found["value"], ",") if test.endswith("in") else [found["value"]]
        flags = column.isna().to_numpy() if test.startswith("is") else _is_among(table, column, values)
        if test in ("!=", "not in", "is not"):
            flags = ~flags & column.notna().to_numpy()
    return ~flags if found["negated"] else flags


def _is_bracketed(name: str) -> bool:
    return name.startswith("(") and ")" not in name


def _other_side(table: Table[DataConfig], name: str, value: str) -> Floats | float:
    if table.holds_dates(name) and re.fullmatch(r"\d{4}-?\d\d-?\d\d", value):
        return dates.days([value], "dmy")[0]
    if not table.holds_dates(name) and np.isfinite(number := readings([value]).point[0]):
        return number
    if other := table.names.find(value):
        return table.moments(other)
    kind = "a date like 2020-01-31" if table.holds_dates(name) else "a number"
    raise InputError(f"--where: compare {name!r} with {kind} or a column, not with {value!r}.")


def _is_among(table: Table[DataConfig], column: pd.Series, values: list[str]) -> Flags:
    labels = column.cat.categories.tolist()
    keys = np.array([spelling_key(label) for label in labels], str)
    numbers = readings(labels)
    as_numbers = np.where(np.isnan(numbers.point), numbers.comma, numbers.point)
    hits = np.zeros(len(labels), bool)
    for value in map(_unquoted, values):
        wanted = readings([value])
        matches = keys == spelling_key(tidy(value))
        if not (matches.any() or wanted.bounded[0] or wanted.units[0]):
            matches = (as_numbers == wanted.point[0]) & ~numbers.bounded
        if not matches.any() and not wanted.is_number[0]:
            if len(values) == 1:
                raise InputError(f"--where: column {column.name!r} has no {value!r}. It holds {listed(labels, 12)}.")
            table.note(f"A value that the filter lists is not in column {column.name!r}.")
        hits |= matches
    return np.append(hits, False)[column.cat.codes]
