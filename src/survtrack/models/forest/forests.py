"""Random and extremely randomised survival forests."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.blocks import UNNAMED
from survtrack.core.errors import InputError
from survtrack.core.privacy import rows_of_enough_subjects
from survtrack.core.space import Dimension, Range
from survtrack.core.splits import group_codes
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.changes import WhenChanged, for_each_copy
from survtrack.models.forest.hiding import Hiding, are_hidden
from survtrack.models.forest.permutation import permutation_falls
from survtrack.models.forest.planting import Grid, plant
from survtrack.models.forest.tree_shap import MOST_NODES_WITH_BACKGROUND, forest_shap, largest_tree
from survtrack.models.forest.trees import Trees
from survtrack.models.forms import Attribution, OutOfBagImportance
from survtrack.stats.trees.draws import Bagging, out_of_bag
from survtrack.stats.trees.pools import Pools, pools_of, weighted
from survtrack.stats.trees.splitting import Rules

Share = Annotated[float, Field(gt=0, le=1)]

_PILOT_TREES = 50


class RandomSurvivalForest(SurvivalModel):
    """A random survival forest: trees with log-rank splits, each grown on a bootstrap of whole groups.

    With `by_block`, a node tries `max_features` of the clinical columns and of each block of omics. That is the
    default where blocks have names. A pilot forest first finds how much each block is to be favoured.

    A leaf keeps its curve's fall in each of about `time_pieces` pieces of time, or with None at every event time.
    `hide_subjects` makes leaves and pieces as large as they must be for the fitted forest to be shared.

    The `oob_` and importance methods take the `TrainingSet` that the forest was fitted on.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "min_samples_leaf": Range(3, 50, log=True),
        "max_features": ["sqrt", 0.1, 0.3, 0.6],
    }
    search_shortcuts: ClassVar[Mapping[str, Any]] = {"n_estimators": 100}
    cuts_at_random: ClassVar[bool] = False

    n_estimators: PositiveInt = 300
    max_features: Literal["sqrt", "log2"] | PositiveInt | Share | None = "sqrt"
    min_samples_leaf: PositiveInt = 10
    min_samples_split: PositiveInt = 2
    max_depth: PositiveInt | None = None
    bootstrap: bool = True
    max_samples: Share = 1.0
    time_pieces: PositiveInt | None = 12
    hide_subjects: bool = False
    by_block: bool | None = None
    n_jobs: PositiveInt = 1

    stored = Stored("seeds_", "training_shape_", "trees_", optional=["hides_subjects_"])
    hides_subjects_ = False

    def holds_training_rows(self) -> bool:
        return not self.hides_subjects_

    @property
    def leaves_rows_out(self) -> bool:
        return self.bootstrap or self.max_samples < 1

    def bagged(self) -> Self | None:
        return self if self.leaves_rows_out else None

    def exact_shap(self, features: Features, background: Floats, times: Floats | None) -> Attribution:
        # With background rows shap walks the trees again for each time; following branches serves all times at once.
        follows_branches = times is not None or largest_tree(self.trees_) > MOST_NODES_WITH_BACKGROUND
        return Attribution(*forest_shap(self.trees_, features.values, None if follows_branches else background, times))

    def risk_when_changed(self, features: Features) -> WhenChanged:
        return self._mean_when_changed(features, self.trees_.total_risk)

    def survival_when_changed(self, features: Features, times: Floats) -> WhenChanged:
        return self._mean_when_changed(features, lambda leaves: len(leaves) - self.trees_.total_fallen(leaves, times))

    def _mean_when_changed(self, features: Features, total: Callable[[Array], Floats]) -> WhenChanged:
        """Among many columns, few trees split on any one, and only those are walked again."""
        whole = self.trees_.summed(features.values, total)
        count = len(self.trees_.roots)

        def mean_for(columns: Integers) -> Callable[[Features], Floats]:
            affected = self.trees_.splitting_on(columns)
            of_the_others = whole - affected.summed(features.values, total)
            return lambda copies: (for_each_copy(of_the_others, copies) + affected.summed(copies.values, total)) / count

        return mean_for

    def oob_risk(self, data: TrainingSet) -> Floats:
        """Each row's risk from the trees that saw none of its group. A row that all saw gets the others' mean."""
        return self._out_of_bag(data, self.trees_.total_risk)

    def oob_survival(self, data: TrainingSet, times: Floats) -> Floats:
        return np.clip(1 - self._out_of_bag(data, partial(self.trees_.total_fallen, times=times)), 0, 1)

    def oob_rmst(self, data: TrainingSet, taus: Floats) -> Floats:
        return np.clip(taus - self._out_of_bag(data, partial(self.trees_.total_lost, taus=taus)), 0, taus)

    def oob_importance(self, data: TrainingSet, pooled: bool = False) -> OutOfBagImportance:
        """Permutation importance of each prepared column, or if `pooled` of each of the user's columns."""
        unit, names = pd.factorize(data.features.sources) if pooled else (None, data.features.names)
        unit = np.arange(len(names)) if unit is None else unit
        raw, normalised = permutation_falls(self.trees_, data, unit, self._replayed(data), self.seeds_, self.n_jobs)
        return OutOfBagImportance(names, raw[: len(names)], normalised[: len(names)])

    def impurity_importance(self, data: TrainingSet, corrected: bool = False) -> Floats:
        """For each prepared column, the log-rank statistics of its splits, summed, for the average tree.

        That favours columns with many values. If `corrected`, a second forest also chooses among a shuffled copy
        of every column, and the copy's sum is taken off the column's.
        """
        values = data.features.values
        trees = self.trees_
        p = values.shape[1]
        if corrected:
            copies = values[np.random.default_rng(self.seeds_).permutation(len(values))]
            trees = self._plant(np.hstack((values, copies)), data)
        sums = np.bincount(trees.column, trees.statistic, 2 * p) / len(trees.roots)
        return sums[:p] - sums[p:]

    def _fit(self, data: TrainingSet) -> None:
        self.seeds_: Integers = np.random.default_rng(self.random_state).integers(1 << 62, size=self.n_estimators)
        self.training_shape_ = data.features.values.shape
        self.trees_ = self._plant(data.features.values, data)
        self.hides_subjects_ = are_hidden(data, *self._coarseness(data))

    def _risk(self, features: Features) -> Floats:
        return self.trees_.average(features.values, self.trees_.total_risk, self.n_jobs)

    def _survival(self, features: Features, times: Floats) -> Floats:
        fallen = self.trees_.average(features.values, partial(self.trees_.total_fallen, times=times), self.n_jobs)
        return np.clip(np.subtract(1, fallen, out=fallen), 0, 1, out=fallen)

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        lost = self.trees_.average(features.values, partial(self.trees_.total_lost, taus=taus), self.n_jobs)
        return np.clip(taus - lost, 0, taus)

    def _plant(self, values: Floats, data: TrainingSet) -> Trees:
        """`values` are the columns, perhaps with a shuffled copy of each, for which no more columns are tried."""
        features = data.features
        copies = values.shape[1] // len(features.names)
        by_block = features.block_names != (UNNAMED,) if self.by_block is None else self.by_block
        labels = features.blocks if by_block else np.zeros_like(features.blocks)
        pools = pools_of(np.tile(labels, copies), lambda size: self._columns_tried(size // copies))
        if len(pools.tried) > 1:
            pools = weighted(pools, self._pilot_importances(data))
        return self._grown(values, data, self._bagging(data), pools, self.seeds_)

    def _grown(self, values: Floats, data: TrainingSet, bagging: Bagging, pools: Pools, seeds: Integers) -> Trees:
        leaf, pieces = self._coarseness(data)
        rules = Rules(leaf, max(self.min_samples_split, 2 * leaf), self.max_depth or len(data), self.cuts_at_random)
        grid = Grid(pieces, rows_of_enough_subjects(len(data), data.groups))
        return plant(values, data, bagging, rules, grid, pools, seeds, self.n_jobs)

    def _pilot_importances(self, data: TrainingSet) -> Floats:
        """How far a small forest's out-of-bag C falls when each block is shuffled whole."""
        blocks = np.unique(data.features.blocks, return_inverse=True)[1]
        seeds = np.random.default_rng(self.seeds_[:1]).integers(1 << 62, size=_PILOT_TREES)
        bagging = self._bagging(data)
        bagging = bagging._replace(n_draws=bagging.n_groups, with_replacement=True)
        pools = pools_of(blocks, self._columns_tried)
        trees = self._grown(data.features.values, data, bagging, pools, seeds)
        return permutation_falls(trees, data, blocks, bagging, seeds, self.n_jobs)[0][: len(pools.tried)]

    def _coarseness(self, data: TrainingSet) -> tuple[int, int | None]:
        """The fewest rows in a leaf, and its pieces of time."""
        if not self.hide_subjects:
            return self.min_samples_leaf, self.time_pieces
        hiding = Hiding.of(data)
        leaf = max(self.min_samples_leaf, hiding.smallest_leaf)
        return leaf, min(self.time_pieces or leaf, hiding.most_pieces(leaf))

    def _columns_tried(self, p: int) -> int:
        match self.max_features:
            case "sqrt":
                return math.ceil(math.sqrt(p))
            case "log2":
                return max(math.ceil(math.log2(p)), 1)
            case int() | np.integer() as count:
                return int(count)
            case share:
                return math.ceil((share or 1.0) * p)

    def _bagging(self, data: TrainingSet) -> Bagging:
        group = group_codes(len(data), data.groups)
        n_groups = int(group.max()) + 1
        return Bagging(group, n_groups, max(round(self.max_samples * n_groups), 1), self.bootstrap)

    def _replayed(self, data: TrainingSet) -> Bagging:
        if data.features.values.shape != self.training_shape_:
            raise InputError("Out-of-bag figures need the rows and columns that the forest was fitted on.")
        if not self.leaves_rows_out:
            raise InputError("Every tree saw every row, so none is out of bag. Set bootstrap, or max_samples below 1.")
        return self._bagging(data)

    def _out_of_bag(self, data: TrainingSet, total: Callable[[Array], Floats]) -> Floats:
        counted = out_of_bag(self.seeds_, self._replayed(data))
        means = self.trees_.average(data.features.values, total, self.n_jobs, counted)
        is_known = counted.any(axis=0)
        if not is_known.any():
            raise InputError("No row is out of bag. Use more trees, or more than one group.")
        means[~is_known] = means[is_known].mean(axis=0)
        return means


class ExtraSurvivalTrees(RandomSurvivalForest):
    """The same forest, with one random cut tried in each column."""

    cuts_at_random: ClassVar[bool] = True

    min_samples_leaf: PositiveInt = 5
