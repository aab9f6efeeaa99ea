"""Filters that rank each column on its own: by its variance, or by what it tells of the outcome."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from scipy.special import xlogy

from survtrack.core.arrays import Flags, Floats
from survtrack.core.outcome import Outcome
from survtrack.core.times.horizons import default_horizon
from survtrack.core.training import TrainingSet
from survtrack.selection.base import Selector
from survtrack.stats.npmle import marginal_curve

_COLUMNS_AT_ONCE = 1000


class VarianceFilter(Selector):
    """Drops the columns that vary least on their own scale, outliers aside."""

    screens_each_block: ClassVar[bool] = True

    drop_share: Annotated[float, Field(ge=0, lt=1)] = 0.2
    max_features: PositiveInt | None = None

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        scales = 1.0 if data.features.scales is None else data.features.scales
        spread = (data.features.bounded().std(axis=0) * scales)[candidates]
        return _largest(spread, min(len(spread) - int(self.drop_share * len(spread)), self.max_features or len(spread)))


class InformationGainFilter(Selector):
    """Keeps the columns whose quartile tells most about whether the event comes early, late or past the horizon."""

    takes_entry: ClassVar[bool] = False
    screens_each_block: ClassVar[bool] = True

    max_features: PositiveInt = 600

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        classes = data.weights[:, None] * class_shares(data.outcome, data.weights)
        x = data.features.values.compress(candidates, 1)
        blocks = range(0, x.shape[1], _COLUMNS_AT_ONCE)
        gain = np.concatenate([information_gain(x[:, j : j + _COLUMNS_AT_ONCE], classes) for j in blocks])
        return _largest(gain, self.max_features)


def class_shares(y: Outcome, weights: Floats) -> Floats:
    """(n, classes). A subject whose class censoring hides is shared among those possible, by the marginal curve."""
    curve = marginal_curve(y, weights)
    cuts = np.unique([np.median(y.midpoint[y.event]), default_horizon(y)])
    start = curve.survival(y.open_left)[:, None]
    end = np.where(y.event, curve.survival(y.right), 0.0)[:, None]
    passed = np.divide(
        start - curve.survival(cuts), start - end, out=1.0 * (y.right[:, None] <= cuts), where=start > end
    )
    return np.diff(np.clip(passed, 0, 1), prepend=0.0, append=1.0, axis=1).clip(0)


def information_gain(x: Floats, classes: Floats) -> Floats:
    """The mutual information, in nats, of each column's quartile and the class."""
    total = classes.sum(axis=0)
    cuts = np.quantile(x, [0.25, 0.5, 0.75], axis=0, method="lower")
    # A column that is nearly always at its largest value would otherwise have a single bin.
    below = np.stack([((x <= cut) & (x < x.max(axis=0))).T @ classes for cut in cuts])
    joint = np.diff(below, axis=0, prepend=0.0, append=np.broadcast_to(total, below[:1].shape)).clip(0) / total.sum()
    bins = joint.sum(axis=2)
    prior = total / total.sum()
    return xlogy(joint, joint).sum(axis=(0, 2)) - xlogy(bins, bins).sum(axis=0) - xlogy(prior, prior).sum()


def _largest(values: Floats, count: int) -> Flags:
    return np.isin(np.arange(len(values)), np.argsort(-values, kind="stable")[:count])
