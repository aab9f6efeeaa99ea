"""The columns that a network reads. A graph of neighbours in thousands of noisy columns would carry nothing."""

from typing import Literal

import numpy as np

from survtrack.core.arrays import Integers
from survtrack.core.cache import cached, fingerprint
from survtrack.core.causes import FEWEST_EVENTS_FOR_COLUMNS
from survtrack.core.outcome import Outcome
from survtrack.core.training import TrainingSet
from survtrack.stats.screens.adaptive import adaptive_screen
from survtrack.stats.screens.score_test import forward_screen
from survtrack.stats.screens.sieve import Sieve

Screen = Literal["auto", "forward", "none"]


def screened_columns(data: TrainingSet, screen: Screen, most: int) -> Integers:
    """With omics, the clinical columns are in the null model and all pass; without, every column is tested.

    Each cause is screened for, since a risk depends on every hazard.
    """
    tested = data.features.is_candidate
    y = data.outcome
    if screen == "none" or not tested.any():
        return np.arange(len(tested))

    def choose() -> Integers:
        values = data.features.bounded()
        method = adaptive_screen if screen == "auto" else forward_screen
        passing = values[:, ~tested]
        candidates = values.compress(tested, 1)
        sieves = [Sieve(own, data.weights, "hazards") for own in _single_events(y)]
        chosen = _in_turns([method(sieve, passing, candidates, most, data.groups) for sieve in sieves])[:most]
        return np.union1d(np.flatnonzero(tested)[chosen], np.flatnonzero(~tested))

    rows = (data.features.values, tested, y, data.weights, data.groups)
    return cached("screen-" + fingerprint(*rows, screen, most), choose)


def _single_events(y: Outcome) -> list[Outcome]:
    """The event of interest, and each other that is common enough to show an effect."""
    if y.causes is None:
        return [y]
    if y.end is None:
        others = [y.of_cause(place) for place in range(1, len(y.causes))]
    else:
        others = [Outcome.right_censored(*y.deaths, y.entry)]
    return [y.of_cause(0), *(own for own in others if own.event.sum() >= FEWEST_EVENTS_FOR_COLUMNS)]


def _in_turns(rankings: list[Integers]) -> Integers:
    """Every ranking's first column, then every second, and so on, without repeats."""
    ranks = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
    merged = np.concatenate(rankings)[np.argsort(ranks, kind="stable")]
    return merged[np.sort(np.unique(merged, return_index=True)[1])]
