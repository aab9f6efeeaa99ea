"""Sampling weights: how many subjects of the population each row stands for."""

import re

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.core.arrays import Flags, Floats
from survtrack.core.errors import InputError
from survtrack.files.names import words
from survtrack.files.table import NotANumberError, Table

_WEIGHT = "(weights?|wts?|wgts?|wght)"
_DESIGN = "(samp(le|ling)?|survey|svy|design|prob(ability)?|inverse|selection|cohort|analysis|ip|p)"
_SAMPLING_NAME = re.compile(rf"(^|_)({_DESIGN}_?{_WEIGHT}|{_WEIGHT}_?{_DESIGN}|s?ip[cst]?w|wt(mec|int)\dyr)(_|$)")
# As likely a body weight, so the values must settle it.
_VAGUE_NAME = re.compile(rf"(^|_)({_WEIGHT}|w)$")


def read_weights(table: Table[DataConfig]) -> Floats | None:
    name = table.config.weight
    if name is None:
        return None
    weights = table.numbers(name)
    is_bad = ~(np.isfinite(weights) & (weights > 0))
    if is_bad.any():
        raise InputError(
            f"{table.place(name, is_bad)} has no sampling weight above 0. "
            f'Correct those rows, or leave them out with --where "{quoted(name)} > 0 and {quoted(name)} != inf".'
        )
    table.note(f"Rows are weighted by column {name!r}.")
    return weights


def refuse_unused_weights(table: Table[DataConfig], event: Flags) -> None:
    """A sample that is rich in events overstates every risk unless it is weighted, whichever features are chosen."""
    config = table.config
    if config.weight:
        return
    settled = {table.names.find(name) for name in (*config.drop, *config.keep, *config.outcome_columns)}
    for name in table.frame:
        if name not in settled and _is_sampling_weight(table, name, event):
            raise InputError(
                f"{table.source}, column {name!r} looks like sampling weights, without which risks would be those of "
                f"the sample. Give --weight {quoted(name)}. If it is something else, --drop or --keep it."
            )


def _is_sampling_weight(table: Table[DataConfig], name: str, event: Flags) -> bool:
    is_named = bool(_SAMPLING_NAME.search(words(name)))
    if not is_named and not _VAGUE_NAME.search(words(name)):
        return False
    try:
        values = pd.Series(table.numbers(name))
    except NotANumberError:
        return False
    if values.nunique() < 2 or values.min() < 0:
        return False
    # Rows that were sure to be sampled have a weight of 1, as the events of a case-cohort study do.
    starts_at_one = values.min() == 1 and (values[event] == 1).mean() > 0.9
    averages_one = abs(values.mean() - 1) < 1e-3 and values.min() > 0
    return is_named or starts_at_one or averages_one
