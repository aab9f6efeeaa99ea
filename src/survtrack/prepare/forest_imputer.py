"""missForest (Stekhoven and Buehlmann) on scikit-learn's forests, kept as arrays so that it can fill new rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.stored import Storable, Stored

_TREES = 50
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

    @classmethod
    def fit(cls, x: Floats, targets: Floats) -> Self:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            _TREES, min_samples_leaf=_LEAF, max_features=0.5 if x.shape[1] < 16 else "sqrt", random_state=0
        )
        forest.set_params(max_samples=min(len(x), _ROWS_A_TREE)).fit(
            x, targets if targets.shape[1] > 1 else targets[:, 0]
        )
        return cls.of([tree.tree_ for tree in forest.estimators_])

    @classmethod
    def of(cls, trees: list) -> Self:
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.column_stack((tree.children_left, tree.children_right))
            children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
        return cls(
            roots,
            np.concatenate(children).astype(np.int32),
            np.concatenate([np.maximum(tree.feature, 0) for tree in trees]).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, :, 0] for tree in trees]).astype(np.float32),
            max(tree.max_depth for tree in trees),
        )

    def predict(self, x: Floats) -> Floats:
        means = np.empty((len(x), self.value.shape[1]))
        for start in range(0, len(x), _ROWS_AT_ONCE):
            # scikit-learn's trees compare in single precision.
            block = x[start : start + _ROWS_AT_ONCE].astype(np.float32)
            nodes = np.tile(self.roots, (len(block), 1))
            for _ in range(self.depth):
                goes_right = np.take_along_axis(block, self.feature[nodes], axis=1) > self.threshold[nodes]
                nodes = self.children[nodes, goes_right.astype(np.intp)]
            means[start : start + _ROWS_AT_ONCE] = self.value[nodes].mean(axis=1, dtype=np.float64)
        return means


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
                # Regression on a category's indicators splits as a classifier's Gini index does.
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
