"""Train and test splits, stratified by event, that keep each group's rows together."""

from dataclasses import dataclass

import numpy as np

from survtrack.core.arrays import Array, Flags, Integers
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome

_RESAMPLED_EVENTS = 2000


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    is_test: Flags

    @property
    def train(self) -> Integers:
        return np.flatnonzero(~self.is_test)

    @property
    def test(self) -> Integers:
        return np.flatnonzero(self.is_test)


def k_fold(y: Outcome, groups: Array | None, folds: int, seed: int, repeat: int = 0) -> list[Split]:
    with_events = independent_events(y, groups)
    if with_events < folds:
        what = "events" if groups is None else "groups with an event"
        raise InputError(
            f"There are {with_events} {what} for {folds} folds, so a fold would have none. "
            + (f"Use --folds {with_events} or fewer." if with_events > 1 else "A study needs at least two.")
        )
    fold_of_row = _dealing_order(y, groups, seed, repeat) % folds
    return [Split(repeat, fold, fold_of_row == fold) for fold in range(folds)]


def inner_splits(y: Outcome, groups: Array | None, folds: int, seed: int | None) -> list[Split]:
    """Within training rows, where few events mean fewer folds; none, if fewer than two groups have an event."""
    folds = min(folds, independent_events(y, groups))
    return k_fold(y, groups, folds, seed or 0) if folds > 1 else []


def holdout(y: Outcome, groups: Array | None, share: float, seed: int, repeat: int = 0) -> Split:
    """One split with about `share` of the rows, and of the events, held out."""
    position = _dealing_order(y, groups, seed, repeat)
    return Split(repeat, 0, np.floor((position + 1) * share + 0.5) > np.floor(position * share + 0.5))


def bootstrap_rows(n_rows: int, groups: Array | None, rng: np.random.Generator, share: float = 1.0) -> Integers:
    """Row numbers of one resample, with replacement, of whole groups: `share` times as many as there are."""
    unit = group_codes(n_rows, groups)
    n_units = unit.max() + 1
    draws = np.bincount(rng.integers(n_units, size=round(share * n_units)), minlength=n_units)
    return np.repeat(np.arange(n_rows), draws[unit])


def bootstrap_share(y: Outcome, groups: Array | None) -> float:
    """A large cohort's resamples need hold only 2,000 events. Their variance times this share is then the cohort's."""
    return min(_RESAMPLED_EVENTS / max(independent_events(y, groups), 1), 1.0)


def independent_events(y: Outcome, groups: Array | None) -> int:
    """The number of groups, or of rows if there are no groups, that hold an event."""
    return int(y.event.sum()) if groups is None else len(np.unique(groups[y.event]))


def group_codes(n_rows: int, groups: Array | None) -> Integers:
    """Each row's group as 0, 1, 2, ...; without groups, each row is its own."""
    return np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def _dealing_order(y: Outcome, groups: Array | None, seed: int, repeat: int) -> Integers:
    """Each row's place when groups are sorted by events, competing causes or deaths, and size, with ties shuffled."""
    unit = group_codes(len(y), groups)
    sizes = np.bincount(unit)
    events = np.bincount(unit, weights=y.event)
    other_events = y.died if y.competing is None else y.competing
    others = np.zeros(len(sizes)) if other_events is None else np.bincount(unit, weights=other_events)
    shuffle = np.random.default_rng([seed, repeat]).permutation(len(sizes))
    place = np.empty(len(sizes), np.int64)
    place[np.lexsort((shuffle, -sizes, -others, -events))] = np.arange(len(sizes))
    return place[unit]
