"""From training rows to fitted trees."""

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.models.forest.bins import binned
from survtrack.models.forest.draws import Bagging
from survtrack.models.forest.growing import grow
from survtrack.models.forest.leaves import product_limit_leaves
from survtrack.models.forest.logrank import exits_of
from survtrack.models.forest.pools import Pools
from survtrack.models.forest.smooth_leaves import cohort_hazard, piece_bounds, smooth_leaves, spans_of
from survtrack.models.forest.splitting import Rules
from survtrack.models.forest.threads import in_batches
from survtrack.models.forest.trees import Trees

_ROWS_A_BATCH = 1 << 17
_MOST_TREES_A_BATCH = 50


def plant(
    values: Floats,
    y: Outcome,
    weights: Floats,
    bagging: Bagging,
    rules: Rules,
    pools: Pools,
    seeds: Integers,
    threads: int,
) -> Trees:
    """One tree for each seed."""
    order = np.argsort(y.left, kind="stable")
    y = y[order]
    weights = weights[order] / weights.mean()
    bagging = bagging._replace(group=bagging.group[order])
    codes, edges = binned(values, order)
    times = np.unique(y.right[y.event])
    exits = exits_of(y, weights, times)
    is_smooth = y.has_intervals or y.entry is not None
    if is_smooth:
        bounds = piece_bounds(y)
        spans = spans_of(y, bounds)
        hazard = cohort_hazard(spans, weights, bounds)

    def batch(trees: slice) -> dict[str, Array]:
        grown = grow(codes, exits, weights, bagging, rules, pools, seeds[trees])
        leaves = smooth_leaves(grown, spans, hazard) if is_smooth else product_limit_leaves(grown, exits, len(times))
        return leaves._asdict() | {
            "sizes": grown.sizes,
            "column": grown.column.copy(),
            "threshold": np.where(grown.skip, edges[grown.column, grown.last_bin], np.float32(np.inf)),
            "skip": grown.skip.copy(),
            "statistic": grown.statistic.copy(),
            "n_rows": (grown.stop - grown.start).astype(np.uint32),
        }

    batches = in_batches(batch, len(seeds), trees_a_batch(len(y)), threads)
    parts = {name: np.concatenate([each.pop(name) for each in batches]) for name in list(batches[0])}
    return Trees(
        roots=_starts(parts.pop("sizes"))[:-1],
        first_step=_starts(parts.pop("n_steps")),
        begins=bounds[:-1] if is_smooth else None,
        ends=bounds[1:] if is_smooth else times,
        **parts,
    )


def trees_a_batch(n_rows: int) -> int:
    return min(_ROWS_A_BATCH // n_rows, _MOST_TREES_A_BATCH)


def _starts(counts: Array) -> Integers:
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts
