"""From training rows to fitted trees."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.curve import SurvivalCurve
from survtrack.core.training import TrainingSet
from survtrack.models.forest.leaves import product_limit_leaves
from survtrack.models.forest.pieces import Pooling, last_spans_of
from survtrack.models.forest.smooth_leaves import (
    cohort_hazard,
    events_in_each_span,
    piece_bounds,
    smooth_leaves,
    spans_of,
)
from survtrack.models.forest.threads import in_batches
from survtrack.models.forest.trees import Trees
from survtrack.stats.kaplan_meier import kaplan_meier
from survtrack.stats.trees.bins import binned
from survtrack.stats.trees.draws import Bagging
from survtrack.stats.trees.growing import grow
from survtrack.stats.trees.logrank import exits_of
from survtrack.stats.trees.pools import Pools
from survtrack.stats.trees.splitting import Rules

_ROWS_A_BATCH = 1 << 17
_MOST_TREES_A_BATCH = 50


class Grid(NamedTuple):
    """Leaves have about `most_pieces` pieces of time, each with `fewest_events` or more. None pools no times."""

    most_pieces: int | None
    fewest_events: int


def plant(
    values: Floats,
    data: TrainingSet,
    bagging: Bagging,
    rules: Rules,
    grid: Grid,
    pools: Pools,
    seeds: Integers,
    threads: int,
) -> Trees:
    """One tree for each seed."""
    order = np.argsort(data.outcome.left, kind="stable")
    y = data.outcome[order]
    weights = data.weights[order] / data.weights.mean()
    bagging = bagging._replace(group=bagging.group[order])
    codes, edges = binned(values, order)
    times, tied = np.unique(y.right[y.event], return_counts=True)
    exits = exits_of(y, weights, times)
    is_smooth = y.has_intervals or y.entry is not None
    if is_smooth:
        bounds = piece_bounds(y)
        spans = spans_of(y, bounds)
        hazard = cohort_hazard(spans, weights, bounds)
        curve = _falling_curve(bounds, hazard)
        last_spans = last_spans_of(events_in_each_span(spans, len(hazard)), *grid)
    else:
        curve = kaplan_meier(y, weights)
        last_spans = last_spans_of(tied, *grid)
    pooling = Pooling.of(last_spans)

    def batch(trees: slice) -> dict[str, Array]:
        grown = grow(codes, exits, weights, bagging, rules, pools, seeds[trees])
        leaves = (
            smooth_leaves(grown, spans, hazard, pooling) if is_smooth else product_limit_leaves(grown, exits, pooling)
        )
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
    has_exact_steps = grid.most_pieces is None and not is_smooth
    return Trees(
        roots=_starts(parts.pop("sizes"))[:-1],
        first_step=_starts(parts.pop("n_steps")),
        ends=curve.right[last_spans],
        curve=None if has_exact_steps else curve,
        **parts,
    )


def _falling_curve(bounds: Floats, hazard: Floats) -> SurvivalCurve:
    """No span takes all that is left, or next to nothing, so that each piece has a fall to go by."""
    return SurvivalCurve(bounds[:-1], bounds[1:], np.exp(-np.clip(hazard, 1e-6, 1).cumsum()))


def trees_a_batch(n_rows: int) -> int:
    return min(_ROWS_A_BATCH // n_rows, _MOST_TREES_A_BATCH)


def _starts(counts: Array) -> Integers:
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts
