"""Which sample of a matrix is each subject's."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from survtrack.cohort.omics.barcodes import PATIENT_LENGTH, SAMPLE_LENGTH, VIAL_LENGTH, sample_types
from survtrack.core.arrays import Array, Integers

_LENGTHS = (None, VIAL_LENGTH, SAMPLE_LENGTH, PATIENT_LENGTH)


def match(ids: Array, samples: Sequence[str], wanted_types: Sequence[int]) -> Integers:
    """Each id's position among `samples`, or -1.

    An id matches itself; failing that, its TCGA patient's sample of a wanted type; failing that, what R or a
    spreadsheet has made of it, as long as that is one id's alone.
    """
    labels = pd.Series(samples, dtype=object)
    types = sample_types(labels)
    usable = labels[types.isna() | types.isin(wanted_types)]
    exact = dict(zip(usable[::-1], usable.index[::-1], strict=True))
    found = np.array([exact.get(name, -1) for name in ids.tolist()], int)
    if (found >= 0).all():
        return found
    loose: dict[str, int] = {}
    for position, label in usable[types.notna()].map(_loose).sort_values().items():
        for length in _LENGTHS:
            loose.setdefault(label[:length], position)
    others = usable[types.isna()].drop(found, errors="ignore").map(_loose)
    loose |= {label: position for position, label in others.drop_duplicates(keep=False).items()}
    keys = pd.Series(ids[found < 0], dtype=object).map(_loose)
    shared = set(keys[keys.duplicated()]) - {_loose(name) for name in pd.Series(ids)[pd.Series(ids).duplicated()]}
    found[found < 0] = [-1 if key in shared else _look_up(key, loose) for key in keys]
    return found


def _look_up(key: str, loose: dict[str, int]) -> int:
    lengths = _LENGTHS if key.startswith("tcga-") else (None,)
    return next((loose[key[:length]] for length in lengths if key[:length] in loose), -1)


def _loose(label: str) -> str:
    """R turns 007-a into X007.a, and a spreadsheet turns 007 into 7."""
    key = re.sub(r"[\W_]", "-", label).casefold().removeprefix("x" if label[1:2].isdigit() else "")
    return key.lstrip("0") if key.isdigit() else key
