"""Nothing that is meant to be shared may describe fewer than five subjects."""

from collections.abc import Sequence

import numpy as np

from survtrack.core.arrays import Array, Flags, Integers
from survtrack.core.splits import group_codes

FEWEST_SUBJECTS = 5
# What the labels of fewer subjects are called, together.
RARE = "(rare labels)"
STAR = "*"
STAR_MEANING = f"A star hides a figure about fewer than {FEWEST_SUBJECTS} subjects, or one that would reveal it."
# A subject has up to about so many rows, one for each visit.
_MOST_VISITS = 12
# So many rows are more than a few subjects have, whatever their groups are.
_MANY_ROWS = FEWEST_SUBJECTS * _MOST_VISITS


def subject_codes(n_rows: int, groups: Array | None) -> Integers:
    """Each row's subject. Many small groups are subjects with several rows; few or large ones are centres."""
    codes = group_codes(n_rows, groups)
    sizes = np.bincount(codes, minlength=1)
    are_subjects = len(sizes) ** 2 >= n_rows and np.median(sizes) <= _MOST_VISITS
    return codes if are_subjects else np.arange(n_rows)


def rows_of_enough_subjects(n_rows: int, groups: Array | None) -> int:
    """So many rows, whichever they are, belong to five subjects or more."""
    sizes = np.sort(np.bincount(subject_codes(n_rows, groups)))
    return int(sizes[1 - FEWEST_SUBJECTS :].sum()) + 1


def run_ends(counts: Array, least: float) -> Integers:
    """Cuts `counts` into runs that each add up to `least` or more, if all do. Gives each run's last place."""
    totals = np.cumsum(counts)
    following = np.searchsorted(totals, totals + least).tolist()
    ends = [int(np.searchsorted(totals, least))]
    while ends[-1] < len(totals):
        ends.append(following[ends[-1]])
    # What is left after the last full run joins it.
    return np.array([*ends[:-2], len(totals) - 1])


def count_subjects(codes: Integers, n_codes: int, subjects: Integers) -> Integers:
    """For each code from 0 to `n_codes` - 1, the number of different subjects that have it. Many rows are never few."""
    rows = np.bincount(codes, minlength=n_codes)
    has_repeats = np.bincount(subjects).max(initial=0) > 1
    if not has_repeats:
        return rows
    distinct = np.unique(subjects.astype(np.int64) * n_codes + codes) % n_codes
    counts = np.bincount(distinct, minlength=n_codes)
    return np.where(rows >= _MANY_ROWS, np.maximum(counts, FEWEST_SUBJECTS), counts)


def is_few(subjects: Integers) -> bool:
    """Whether a figure about these rows' subjects would tell of them. One about nobody tells of nobody."""
    return 0 < len(subjects) < _MANY_ROWS and len(np.unique(subjects)) < FEWEST_SUBJECTS


def hidden_sizes(members: Sequence[Flags], subjects: Integers) -> Flags:
    """For each level, given by which rows are its `members`: must its size be hidden?"""
    return _with_neighbour([is_few(subjects[rows]) for rows in members], members)


def hidden_events(members: Sequence[Flags], event: Flags, subjects: Integers) -> Flags:
    """For each level: must it be hidden how many had the event, and so how many did not?"""
    is_small = np.array([is_few(subjects[rows & event]) or is_few(subjects[rows & ~event]) for rows in members], bool)
    return _with_neighbour(is_small | hidden_sizes(members, subjects), members)


def _with_neighbour(is_small: Sequence[bool] | Flags, members: Sequence[Flags]) -> Flags:
    """One hidden level could be worked out from the total, so the smallest of the others is hidden with it."""
    is_hidden = np.array(is_small, bool)
    sizes = np.array([rows.sum() for rows in members])
    others = np.flatnonzero(~is_hidden & (sizes > 0))
    if is_hidden.sum() == 1 and len(others):
        is_hidden[others[sizes[others].argmin()]] = True
    return is_hidden
