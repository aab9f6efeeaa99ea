"""Rank-biased overlap: how far two rankings agree, with the top counting most."""

from collections.abc import Sequence

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError


def rank_biased_overlap(first: Sequence[object], second: Sequence[object], persistence: float = 1.0) -> Floats:
    """The overlap at each depth k that both rankings reach. A_d is the share common to both top-d lists.

    At persistence p = 1 it is the mean of A_1 to A_k. Below 1 it is (1 - p) sum p^(d - 1) A_d + A_k p^k, which
    takes the agreement at depth k to go on for ever.
    """
    if not 0 < persistence <= 1 or len(set(first)) < len(first) or len(set(second)) < len(second):
        raise InputError("Rankings must repeat no item, and persistence must be above 0 and at most 1.")
    deepest = min(len(first), len(second))
    place = {item: rank for rank, item in enumerate(second)}
    shared_from = np.array([max(rank, place[item]) for rank, item in enumerate(first) if item in place], int)
    depth = np.arange(1, deepest + 1)
    agreement = np.bincount(shared_from, minlength=deepest)[:deepest].cumsum() / depth
    if persistence == 1:
        return agreement.cumsum() / depth
    return (1 - persistence) * (persistence ** (depth - 1) * agreement).cumsum() + agreement * persistence**depth
