"""missForest (Stekhoven and Buehlmann), with its forests kept as arrays so that it can fill new rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.stored import Storable, Stored

_TREES = 50
_FEWEST_TREES = 10
_LEAF = 3
_MOST_ROUNDS = 5
# These bound the stored size, and the memory of a prediction.
_ROWS_A_TREE = 4000
_ROWS_AT_ONCE = 2000
_WORTHWHILE_GAIN = 0.9


@dataclass(frozen=True, eq=False)
class StoredForest(Storable):
    """All trees' nodes in one numbering. A leaf is its own child, and `children` are (left, right)."""

    roots: Integers
    children: Array
    feature: Array
    threshold: Floats
    value: Array
    depth: int
    # The trees come in so many equal runs, each with its own columns of the prediction.
    runs: int

    @classmethod
    def fit(cls, x: Floats, targets: Floats) -> Self:
        """Each of the `targets` has its own share of the trees."""
        # Few studies impute, and the others need not load the kernels.
        from survtrack.stats.trees.bins import binned
        from survtrack.stats.trees.draws import Bagging
        from survtrack.stats.trees.pools import pools_of
        from survtrack.stats.trees.regression import grow_regression

        n, p = x.shape
        n_targets = targets.shape[1]
        codes, edges = binned(x, np.arange(n))
        bagging = Bagging(np.arange(n), n, min(n, _ROWS_A_TREE), True)
        pools = pools_of(np.zeros(p, int), _columns_tried)
        seeds = np.random.default_rng(0).integers(1 << 62, size=(n_targets, max(_TREES // n_targets, _FEWEST_TREES)))
        nodes = []
        for target, own_seeds in zip(targets.T, seeds, strict=True):
            grown, means = grow_regression(codes, target, bagging, _LEAF, pools, own_seeds)
            nodes.append((grown.sizes, grown.skip.copy(), grown.column.copy(), grown.last_bin.copy(), means))
        sizes, skip, feature, last_bin, means = map(np.concatenate, zip(*nodes, strict=True))
        left = np.arange(len(skip)) + skip
        children = np.column_stack((left, left + (skip > 0))).astype(np.int32)
        roots = sizes.cumsum() - sizes
        value = means[:, None].astype(np.float32)
        return cls(roots, children, feature, edges[feature, last_bin], value, _depth(roots, children), n_targets)

    def predict(self, x: Floats) -> Floats:
        means = np.empty((len(x), self.runs * self.value.shape[1]))
        for start in range(0, len(x), _ROWS_AT_ONCE):
            # Trees compare in single precision.
            block = x[start : start + _ROWS_AT_ONCE].astype(np.float32)
            nodes = np.tile(self.roots, (len(block), 1))
            for _ in range(self.depth):
                goes_right = np.take_along_axis(block, self.feature[nodes], axis=1) > self.threshold[nodes]
                nodes = self.children[nodes, goes_right.astype(np.intp)]
            by_run = self.value[nodes.reshape(len(block), self.runs, -1)].mean(axis=2, dtype=np.float64)
            means[start : start + _ROWS_AT_ONCE] = by_run.reshape(len(block), -1)
        return means


def _columns_tried(p: int) -> int:
    return max(p // 2, 1) if p < 16 else math.isqrt(p)


def _depth(roots: Integers, children: Array) -> int:
    depth = 0
    nodes = roots
    while len(inner := nodes[children[nodes, 0] != nodes]):
        nodes = children[inner].ravel()
        depth += 1
    return depth


class ForestImputer(Storable):
    """Predicts each incomplete variable from the others, in turn, until the filled values settle.

    It takes prepared columns, where 0 is the median or the commonest level. Columns with one `sources` entry are one
    variable. New rows go through the last round's forests, as many times as training took.
    """

    stored = Stored("variables", "is_category", "forests", "rounds")

    def __init__(self, values: Floats, sources: Array, is_level: Flags) -> None:
        missing = np.isnan(values)
        filled = np.nan_to_num(values)
        variables = [sources == name for name in dict.fromkeys(sources[np.argsort(missing.sum(axis=0), kind="stable")])]
        self.variables = [own for own in variables if missing[:, own].any() and not own.all()]
        self.is_category = [bool(is_level[own].any()) for own in self.variables]
        self.forests: dict[int, StoredForest] = {}
        self.rounds = 0
        change = np.inf
        while self.variables and self.rounds < _MOST_ROUNDS:
            before = filled.copy()
            for number, own in enumerate(self.variables):
                known = filled[~missing[:, own.argmax()]]
                # Each level of a category is told from the rest, and the likeliest wins.
                commonest = [1 - known[:, own].sum(axis=1)] if self.is_category[number] else []
                self.forests[number] = StoredForest.fit(known[:, ~own], np.column_stack((*commonest, known[:, own])))
                self._fill(filled, missing, number)
            self.rounds += 1
            change, earlier = float(np.square(filled - before).sum()), change
            if change >= _WORTHWHILE_GAIN * earlier or len(self.variables) == 1:
                break

    def __call__(self, values: Floats) -> Floats:
        missing = np.isnan(values)
        filled = np.nan_to_num(values)
        for _ in range(self.rounds):
            for number in self.forests:
                self._fill(filled, missing, number)
        return filled

    def _fill(self, filled: Floats, missing: Flags, number: int) -> None:
        own = self.variables[number]
        rows = missing[:, own.argmax()]
        guess = self.forests[number].predict(filled[rows][:, ~own])
        if self.is_category[number]:
            guess = np.eye(guess.shape[1])[guess.argmax(axis=1), 1:]
        filled[np.ix_(rows, own)] = guess
