"""Partition explanations, in which correlated columns enter a prediction together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.training import Features
from survtrack.explain.columns import OTHERS, Units
from survtrack.explain.shapley import Shapley, opened, walked
from survtrack.models.base import SurvivalModel

CUT = 0.4


@dataclass(frozen=True, eq=False)
class Clusters:
    """Complete linkage on 1 - |r|, in SciPy's form: within a cluster cut at 0.4, every pair has |r| >= 0.6."""

    correlation: pd.DataFrame
    linkage: Floats

    def labels(self, cut: float = CUT) -> pd.Series:
        return pd.Series(hierarchy.fcluster(self.linkage, cut, "distance"), self.correlation.index)

    def draw_order(self, rng: np.random.Generator) -> Integers:
        """The columns in an order that keeps every branch together, with each fork turned at random."""
        branches = [[leaf] for leaf in range(len(self.correlation))]
        for (one, other), is_turned in zip(
            self.linkage[:, :2].astype(int), rng.random(len(self.linkage)) < 0.5, strict=True
        ):
            branches.append(branches[other] + branches[one] if is_turned else branches[one] + branches[other])
        return np.array(branches[-1])


def correlation_clusters(features: Features, names: Array) -> Clusters:
    """Pearson's r among two or more of the user's columns. A category counts by its most correlated level."""
    chosen = features.select(np.isin(features.sources, names))
    pairs = pd.DataFrame(chosen.values).corr().fillna(0.0).to_numpy()
    members = [np.flatnonzero(chosen.sources == name) for name in names]
    r = np.array([[max(pairs[np.ix_(one, other)].flat, key=abs) for other in members] for one in members])
    np.fill_diagonal(r, 1.0)
    linkage = hierarchy.linkage(
        squareform(np.maximum(1 - np.abs(r), 0), checks=False), "complete", optimal_ordering=True
    )
    return Clusters(pd.DataFrame(r, names, names), linkage)


def partition_shap(model: SurvivalModel, X: Any, background: Any, clusters: Clusters, seed: int = 0) -> Shapley:
    """Owen values of the risk: Shapley values over only those orders that keep each branch of `clusters` together.

    Columns outside `clusters` go as one, before or after them.
    """
    step, features, known = opened(model, X, background, seed)
    names = clusters.correlation.index
    rng = np.random.default_rng(seed)
    unit = names.get_indexer(features.sources)
    rest = [len(names)] if (unit < 0).any() else []
    units = Units(np.array([*names, *[OTHERS] * len(rest)]), np.where(unit < 0, len(names), unit))
    # Each order is also walked in reverse, which puts the rest first.
    return walked(step, features, known, units, lambda: np.array([*clusters.draw_order(rng), *rest]), None)
