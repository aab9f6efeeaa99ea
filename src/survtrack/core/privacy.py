"""Nothing that is meant to be shared may describe fewer than five subjects."""

import numpy as np

from survtrack.core.arrays import Array, Integers
from survtrack.core.splits import group_codes

FEWEST_SUBJECTS = 5
# What the labels of fewer subjects are called, together.
RARE = "(rare labels)"


def subject_codes(n_rows: int, groups: Array | None) -> Integers:
    """Each row's subject. Many small groups are subjects with several rows; a few large ones are centres."""
    codes = group_codes(n_rows, groups)
    n_groups = codes.max(initial=0) + 1
    return codes if n_groups * n_groups >= n_rows else np.arange(n_rows)


def count_subjects(codes: Integers, n_codes: int, subjects: Integers) -> Integers:
    """For each code from 0 to `n_codes` - 1, the number of different subjects that have it."""
    has_repeats = np.bincount(subjects).max(initial=0) > 1
    if has_repeats:
        codes = np.unique(subjects.astype(np.int64) * n_codes + codes) % n_codes
    return np.bincount(codes, minlength=n_codes)


def is_few(subjects: Integers) -> bool:
    """Whether a figure about these rows' subjects would tell of them. One about nobody tells of nobody."""
    return 0 < len(np.unique(subjects)) < FEWEST_SUBJECTS
