"""Each leaf's curve under intervals or delayed entry, where a few rows cannot support a product-limit estimate.

The hazard is constant on each span of time. A leaf's is fitted by EM, and leans on the cohort's where the leaf
has few at risk. Its curve is then kept by pieces, each of one span or several.
"""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array, Floats
from survtrack.core.outcome import Outcome
from survtrack.models.forest.leaves import Leaves
from survtrack.models.forest.pieces import Pooling
from survtrack.stats.trees.draws import kernel
from survtrack.stats.trees.growing import Grown

_QUANTILE_PIECES = 14
_EVEN_PIECES = 6
_COHORT_ROUNDS = 40
_LEAF_ROUNDS = 8
# The prior, as subjects at risk in each piece and as events in the whole leaf.
_PRIOR_SUBJECTS = 2.0
_PRIOR_EVENTS = 0.25


class Spans(NamedTuple):
    """Each row's times, counted in pieces. A censored row has right == left, as an exact event does."""

    entry: Floats
    left: Floats
    right: Floats
    event: Floats


def piece_bounds(y: Outcome) -> Floats:
    """At quantiles of the events' bounds, with any long gap between those cut up."""
    seen = np.concatenate((y.left[y.event], y.right[y.event]))
    quantiles = np.quantile(seen, np.linspace(0, 1, _QUANTILE_PIECES + 1)[1:-1], method="lower")
    end = y.follow_up if y.follow_up > y.origin else y.origin + 1
    bounds = np.unique([y.origin, *quantiles, end])
    parts = np.ceil(np.diff(bounds) / (end - y.origin) * _EVEN_PIECES).astype(int)
    return np.interp(np.arange(parts.sum() + 1), np.append(0, parts.cumsum()), bounds)


def spans_of(y: Outcome, bounds: Floats) -> Spans:
    times = (y.entries, y.left, np.where(y.event, y.right, y.left))
    entry, left, right = (np.interp(at, bounds, np.arange(len(bounds))) for at in times)
    return Spans(entry, left, right, y.event.astype(np.float64))


def events_in_each_span(spans: Spans, count: int) -> Floats:
    """An event within an interval is shared among the spans that it may be in."""
    left = spans.left[spans.event > 0]
    right = spans.right[spans.event > 0]
    is_exact = left == right
    exact = np.bincount(np.maximum(np.ceil(right[is_exact]).astype(int) - 1, 0), minlength=count)
    passed = np.clip((np.arange(count + 1)[:, None] - left[~is_exact]) / (right - left)[~is_exact], 0, 1)
    return exact + np.diff(passed.sum(axis=1))


def cohort_hazard(spans: Spans, weights: Floats, bounds: Floats) -> Floats:
    """The cumulative hazard within each piece, drawn slightly towards one constant rate."""
    rate = (
        weights @ spans.event / max(weights @ np.interp(spans.right, np.arange(len(bounds)), bounds - bounds[0]), 1e-9)
    )
    rows = np.arange(len(weights), dtype=np.uint32)
    return _fit_hazard(rows, weights, spans, rate * np.diff(bounds), _COHORT_ROUNDS)


@kernel
def smooth_leaves(grown: Grown, spans: Spans, cohort: Floats, pooling: Pooling) -> Leaves:
    k = int(np.int64(pooling.piece[-1])) + 1
    n_nodes = len(grown.skip)
    n_leaves = (n_nodes + len(grown.sizes)) // 2
    risk = np.zeros(n_nodes, np.float32)
    n_steps = np.zeros(n_nodes, np.uint32)
    slots = np.empty(n_leaves * k, np.uint32)
    drops = np.zeros(n_leaves * k, np.float32)
    step = 0
    for node in range(n_nodes):
        if grown.skip[node]:
            continue
        inside = slice(grown.start[node], grown.stop[node])
        hazard = _fit_hazard(grown.members[inside], grown.member_weights[inside], spans, cohort, _LEAF_ROUNDS)
        survival = 1.0
        total = 0.0
        for span in range(len(cohort)):
            drop = -survival * np.expm1(-hazard[span])
            piece = pooling.piece[span]
            slots[step + piece] = piece
            drops[step + piece] += drop
            survival = survival - drop
            total = total + hazard[span] * pooling.worth[span]
        step = step + k
        risk[node] = total
        n_steps[node] = k
    return Leaves(risk, n_steps, slots, drops)


@kernel
def _fit_hazard(rows: Array, weights: Floats, spans: Spans, shape: Floats, rounds: int) -> Floats:
    """An interval of hazard d holds d / (1 - exp(-d)) latent Poisson events, spread as the hazard is.

    A piece's hazard is then its events over its exposure, with a prior that is a multiple of `shape`.
    """
    k = len(shape)
    exposure = np.zeros(k)
    exact = np.zeros(k)
    latent = np.zeros(k)
    hazard = shape.copy()
    has_intervals = False
    for i in range(len(rows)):
        left = spans.left[rows[i]]
        right = spans.right[rows[i]]
        _spread(exposure, spans.entry[rows[i]], right, weights[i])
        has_intervals |= left < right
        exact[max(int(np.ceil(right)) - 1, 0)] += weights[i] * spans.event[rows[i]] * (left == right)
    for _ in range(rounds if has_intervals else 1):
        for i in range(len(rows)):
            left = spans.left[rows[i]]
            right = spans.right[rows[i]]
            within = 0.0
            if left < right:
                for piece in range(int(left), int(np.ceil(right))):
                    within += hazard[piece] * (min(right, piece + 1) - max(left, piece))
                _spread(latent, left, right, weights[i] / -np.expm1(-within))
        observed = expected = _PRIOR_EVENTS
        for piece in range(k):
            observed += exact[piece] + latent[piece] * hazard[piece]
            expected += exposure[piece] * shape[piece]
        for piece in range(k):
            events = exact[piece] + latent[piece] * hazard[piece] + _PRIOR_SUBJECTS * shape[piece] * observed / expected
            hazard[piece] = events / (exposure[piece] + _PRIOR_SUBJECTS)
            latent[piece] = 0.0
    return hazard


@kernel
def _spread(totals: Floats, begin: float, end: float, amount: float) -> None:
    for piece in range(int(begin), int(np.ceil(end))):
        totals[piece] += amount * (min(end, piece + 1) - max(begin, piece))
