"""What the log-rank test and Gray's test share: coded groups, and a chi-square test of their scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.errors import InputError


@dataclass(frozen=True, eq=False)
class GroupTest:
    """`observed` and `expected` count events in each of `groups`. With nothing to compare, `p` is NaN."""

    groups: Array
    observed: Floats
    expected: Floats
    statistic: float
    degrees_of_freedom: int
    p: float

    @classmethod
    def of_scores(cls, groups: Array, observed: Floats, expected: Floats, scores: Floats, variance: Floats) -> Self:
        spreads, axes = np.linalg.eigh(variance)
        informative = spreads > 1e-10 * max(spreads.max(), 1.0)
        statistic = float((np.square(scores @ axes[:, informative]) / spreads[informative]).sum())
        rank = int(informative.sum())
        p = float(chdtrc(rank, statistic)) if rank else np.nan
        return cls(groups, observed, expected, statistic, rank, p)


def coded_groups(groups: ArrayLike, n_subjects: int, name: str = "groups") -> tuple[Integers, Array]:
    """Each subject's group as 0, 1, 2, ..., and the labels: sorted, or in a categorical's own order."""
    codes, labels = pd.factorize(pd.Series(groups), sort=True)
    if len(codes) != n_subjects or (codes < 0).any():
        raise InputError(f"{name} must give each of the {n_subjects} subjects a label, none of them missing.")
    return codes, np.asarray(labels)
