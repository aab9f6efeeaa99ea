"""Held-out permutation importance: how far Harrell's C falls when a column is shuffled."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.core.training import Features
from survtrack.metrics.concordance import concordance

Risk = Callable[[Features], Floats]

_VALUES_AT_ONCE = 1 << 21
_FEW_ROWS = 20


def risk_changes(risk: Risk, features: Features, unit: Integers, seed: int) -> Floats:
    """How far the risks move, in all, when each unit's values pass round a few rows. No outcome is read."""
    few = features[np.random.default_rng(seed).permutation(len(features))[:_FEW_ROWS]]
    own = few.values
    others = np.roll(few.values, 1, axis=0)
    before = risk(few)
    numbers = np.arange(unit.max() + 1)
    changes = []
    for some in np.array_split(numbers, min(len(numbers) * own.size // _VALUES_AT_ONCE + 1, len(numbers))):
        mixed = np.where(unit == some[:, None, None], others, own).reshape(-1, len(unit))
        changes.append(np.abs(risk(replace(few, values=mixed)).reshape(len(some), -1) - before).sum(axis=1))
    return np.concatenate(changes)


def shuffled_falls(
    risk_for: Callable[[Integers], Risk], features: Features, y: Outcome, unit: Integers, shuffles: int, seed: int
) -> Floats:
    """(units, shuffles). Columns with the same `unit` move together, and a column whose unit is -1 is left alone.

    `risk_for(columns)` need only hold for stacked copies of `features` that differ from it in those columns.
    """
    rng = np.random.default_rng(seed)
    values = features.values
    before = concordance(y, risk_for(np.arange(0))(features))
    donors = np.array([rng.permutation(len(y)) for _ in range(shuffles)])
    at_once = min(max(_VALUES_AT_ONCE // max(values.size, 1), 1), shuffles)
    falls = np.empty((unit.max(initial=-1) + 1, shuffles))
    stacked = np.tile(values, (at_once, 1))
    for number in range(len(falls)):
        columns = np.flatnonzero(unit == number)
        risk = risk_for(columns)
        own = values[:, columns]
        for first in range(0, shuffles, at_once):
            some = donors[first : first + at_once]
            stacked[: some.size, columns] = own[some.ravel()]
            risks = risk(replace(features, values=stacked[: some.size])).reshape(some.shape)
            falls[number, first : first + at_once] = [before - concordance(y, each) for each in risks]
        stacked[:, columns] = np.tile(own, (at_once, 1))
    return falls
