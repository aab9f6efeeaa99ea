"""A random forest of classification trees, kept as arrays."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.core.space import Dimension, Range
from survtrack.core.splits import bootstrap_rows
from survtrack.core.stored import Stored
from survtrack.core.training import TrainingSet
from survtrack.models.classes.weighted import WeightedClassifier


class ForestClassifier(WeightedClassifier):
    """A random forest on the survival classes.

    Without `max_features`, a split tries half the columns, or three times their square root if that is fewer.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "min_samples_leaf": Range(5, 200, log=True),
        "max_features": [None, "sqrt", 0.8],
    }
    search_shortcuts: ClassVar[Mapping[str, int]] = {"n_estimators": 40}

    n_estimators: PositiveInt = 200
    min_samples_leaf: PositiveInt = 15
    max_features: Literal["sqrt"] | Annotated[float, Field(gt=0, le=1)] | None = None

    stored = Stored("roots_", "children_", "feature_", "threshold_", "shares_")

    def _fit_known(self, data: TrainingSet, labels: Integers) -> None:
        """Trees are grown one by one, since scikit-learn's forest would part a group's rows."""
        from sklearn.tree import DecisionTreeClassifier

        rng = np.random.default_rng(self.random_state)
        x = np.asfortranarray(data.features.bounded(), np.float32)
        tried = self.max_features or min(0.5, 3 / x.shape[1] ** 0.5)
        settings = {"min_samples_leaf": self.min_samples_leaf, "max_features": tried}
        trees = []
        for seed in rng.integers(2**31, size=self.n_estimators).tolist():
            draws = np.bincount(bootstrap_rows(len(data), data.groups, rng), minlength=len(data))
            tree = DecisionTreeClassifier(**settings, random_state=seed)
            trees.append(tree.fit(x, labels, draws * data.weights, check_input=False).tree_)
        self.roots_ = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        self.children_ = np.vstack([np.column_stack((tree.children_left, tree.children_right)) for tree in trees])
        self.feature_ = np.concatenate([tree.feature for tree in trees])
        self.threshold_ = np.concatenate([tree.threshold for tree in trees])
        self.shares_ = np.vstack([tree.value[:, 0] for tree in trees])

    def _votes(self, x: Floats) -> Floats:
        rows = np.ascontiguousarray(x, np.float32)
        return _leaf_sums(rows, self.roots_, self.children_, self.feature_, self.threshold_, self.shares_)


@compiled()
def _leaf_sums(
    x: Array, roots: Integers, children: Integers, feature: Integers, threshold: Floats, shares: Floats
) -> Floats:
    """For each row, the sum over trees of its leaf's class shares. Children are numbered from their tree's root."""
    sums = np.zeros((len(x), shares.shape[1]))
    for root in roots:
        for row in range(len(x)):
            node = root
            while children[node, 0] >= 0:
                node = root + children[node, int(x[row, feature[node]] > threshold[node])]
            for label in range(shares.shape[1]):
                sums[row, label] += shares[node, label]
    return sums
