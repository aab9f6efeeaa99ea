"""Active-set Newton for the likelihood that `Turnbull` describes.

With D the hazard within a span and u = 1 / (e^D - 1), the span adds w u to the slope and w u (1 + u) to the
curvature. No logarithm is taken: steps are kept short enough to be sure of an ascent.
"""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled
from survtrack.stats.intervals.newton_step import feasible_move

_MAX_ROUNDS = 1000
_ROUGH = 0.2
_ENTERING_SLOPE = 1e-9


@compiled(error_model="numpy")
def starting_hazard(start: Integers, stop: Integers, weight: Floats, survivors: Floats) -> Floats:
    """Hazard on a smallest set of intervals that gives every span a chance, as if its events fell there."""
    events = np.zeros(len(survivors))
    chosen = len(survivors)
    for s in range(len(start) - 1, -1, -1):
        if stop[s] <= chosen:
            chosen = start[s]
        events[chosen] += weight[s]
    later = 0.0
    for j in range(len(events) - 1, -1, -1):
        if events[j] > 0:
            later, events[j] = survivors[j], np.log1p(events[j] / max(survivors[j], later))
    return events


@compiled(error_model="numpy")
def maximise(
    start: Integers, stop: Integers, weight: Floats, survivors: Floats, hazard: Floats, tolerance: float, warm: bool
) -> None:
    """Improve `hazard` in place until no interval without hazard would gain from some.

    The last Newton step changes no span's hazard by more than `tolerance`, relatively, which leaves an error of
    about its square. From a cold start, steps are rough until the support has settled.
    """
    support = _support(hazard)
    precision = tolerance if warm else _ROUGH
    for _ in range(_MAX_ROUNDS):
        change = _newton(start, stop, weight, survivors, hazard, support, precision)
        kept = len(_support(hazard))
        support = _with_entering(
            start,
            stop,
            weight,
            survivors,
            hazard,
            max(change**2, _ENTERING_SLOPE) if change <= tolerance else _ENTERING_SLOPE,
        )
        if len(support) == kept:
            if change <= tolerance:
                return
            precision = tolerance
    raise ArithmeticError("The NPMLE did not converge.")


@compiled()
def _support(hazard: Floats) -> Integers:
    support = np.empty(len(hazard), np.int64)
    k = 0
    for j in range(len(hazard)):
        support[k] = j
        k += hazard[j] > 0
    return support[:k]


@compiled(error_model="numpy")
def _with_entering(
    start: Integers, stop: Integers, weight: Floats, survivors: Floats, hazard: Floats, least: float
) -> Integers:
    """The support, and in each gap of it the interval of steepest slope, if that is positive."""
    m = len(hazard)
    alive = _alive(hazard)
    jump = np.zeros(m + 1)
    for s in range(len(start)):
        if weight[s] > 0:
            pull = weight[s] * alive[stop[s]] / (alive[start[s]] - alive[stop[s]])
            jump[start[s]] += pull
            jump[stop[s]] -= pull
    chosen = np.empty(m + 1, np.int64)
    k = 0
    covering = 0.0
    steepest = 0.0
    best = -1
    for j in range(m + 1):
        covering += jump[j]
        if j == m or hazard[j] > 0:
            if best >= 0:
                chosen[k] = best
                k += 1
            chosen[k] = j
            k += 1
            steepest = 0.0
            best = -1
        elif covering - survivors[j] > max(steepest, least * survivors[j]) and survivors[j] > 0:
            steepest = covering - survivors[j]
            best = j
    return chosen[: k - 1]


@compiled()
def _alive(hazard: Floats) -> Floats:
    """Survival after 0, 1, 2, ... intervals."""
    alive = np.ones(len(hazard) + 1)
    for j in range(len(hazard)):
        alive[j + 1] = alive[j] * np.exp(-hazard[j]) if hazard[j] > 0 else alive[j]
    return alive


@compiled()
def _restrict(
    start: Integers, stop: Integers, weight: Floats, kept: Integers, m: int
) -> tuple[Integers, Integers, Floats]:
    """The spans counted in `kept` intervals alone, merged where they then coincide."""
    before = np.zeros(m + 1, np.int64)
    for j in kept:
        before[j + 1] = 1
    for j in range(m):
        before[j + 1] += before[j]
    a = np.empty_like(start)
    b = np.empty_like(stop)
    w = np.empty_like(weight)
    latest = np.full(len(kept) + 1, -1)
    count = run_begins = 0
    current = -1
    for s in range(len(start)):
        if weight[s] == 0:
            continue
        first = before[start[s]]
        last = before[stop[s]]
        if first != current:
            current, run_begins = first, count
        if latest[last] < run_begins:
            latest[last] = count
            a[count] = first
            b[count] = last
            w[count] = 0.0
            count += 1
        w[latest[last]] += weight[s]
    return a[:count], b[:count], w[:count]


@compiled(error_model="numpy")
def _newton(
    start: Integers,
    stop: Integers,
    weight: Floats,
    survivors: Floats,
    hazard: Floats,
    support: Integers,
    precision: float,
) -> float:
    """Newton steps on `support`, which sheds the intervals whose hazard reaches zero. Returns the last change."""
    a, b, w = _restrict(start, stop, weight, support, len(hazard))
    change = 0.0
    for _ in range(_MAX_ROUNDS):
        k = len(support)
        if k == 0:
            return 0.0
        h = hazard[support]
        alive = _alive(h)
        odds = np.empty(len(a))
        curvature = np.empty(len(a))
        slope = np.zeros(k + 1)
        for s in range(len(a)):
            odds[s] = u = alive[b[s]] / (alive[a[s]] - alive[b[s]])
            curvature[s] = w[s] * u * (1 + u)
            slope[b[s]] += w[s] * u
            slope[a[s]] -= w[s] * u
        for j in range(k):
            slope[j + 1] -= survivors[support[j]]
            slope[j] += survivors[support[j]]
        move = feasible_move(a, b, curvature, slope, h)
        shrink = change = 0.0
        for s in range(len(a)):
            # 1 + 2u = coth(D / 2), the rate at which the curvature grows as D shrinks.
            relative = (move[b[s]] - move[a[s]]) * (1 + 2 * odds[s])
            shrink = max(shrink, -relative)
            change = max(change, abs(relative))
        step = 1 / max(shrink, 1.0)
        for j in range(k):
            updated = h[j] + step * (move[j + 1] - move[j])
            hazard[support[j]] = h[j] = updated if updated > 1e-14 else 0.0
        if change <= precision:
            break
        kept = _support(h)
        if len(kept) < k:
            a, b, w = _restrict(a, b, w, kept, k)
            support = support[kept]
    return change
