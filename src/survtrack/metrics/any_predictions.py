"""A study's scores, for predictions that were made anywhere."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survtrack.core.arrays import Floats, as_vector, as_weights, shared_index
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.core.splits import group_codes
from survtrack.core.times.horizons import default_horizon, default_taus, last_sound_time
from survtrack.metrics.binned_outcome import scoring_grid
from survtrack.metrics.curves import Curves, along_lines
from survtrack.metrics.estimates import MeanScore, ScoredRows
from survtrack.metrics.likelihood import LOG_LIKELIHOOD
from survtrack.metrics.predictions import Part, Predictions, SinceEntry, Timeline
from survtrack.metrics.scorer import AT_ONE_TIME, METRICS
from survtrack.metrics.truth import Truth

# With no more times than this, each of them gets scores of its own.
_FEW_TIMES = 6


def score(
    y: Any,
    predicted: ArrayLike,
    times: ArrayLike | None = None,
    *,
    against: ArrayLike | None = None,
    horizon: float | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """Score any model's predictions for subjects that it was not trained on, with 95% intervals.

    Args:
        y: An `Outcome`, or scikit-survival's structured array.
        predicted: A risk for each subject, where higher means an earlier event. Or, with `times`, a row for each
            subject of its chances of being event-free, which are joined by straight lines. With competing risks,
            or illness and death, give 1 less the incidence of the event of interest.
        times: Those of the columns, in rising order.
        against: Another model's predictions, in the same form. The table then holds `predicted` less `against`.
        horizon: The time at which scores end. By default, one well within follow-up and the `times`.
        groups: For each row, its subject or centre, if rows are not independent.
        sample_weight: A sampling weight for each row.

    Returns:
        Columns `metric`, `time`, `value`, `low` and `high`, and with `against` also `p`. `time` is empty for a score
        over all times. A score that is undefined for this outcome has no row.

    Example:
        >>> st.score(y, X["pnodes"]).round(3)[["metric", "value", "low", "high"]].head(1)
            metric  value    low   high
        0  c_index  0.645  0.613  0.677
    """
    outcome = as_outcome(y)
    shared_index(
        {"y": outcome, "predicted": predicted, "against": against, "groups": groups, "sample_weight": sample_weight}
    )
    at = None if times is None else _checked_times(times, outcome.unit)
    timeline = _timeline(outcome, at, horizon)
    weights = None if sample_weight is None else as_weights(sample_weight, len(outcome))
    truth = Truth(outcome, timeline, sampling_weights=weights)
    rows = np.flatnonzero(truth.weights)
    if groups is not None and np.shape(groups) != outcome.shape:
        raise InputError(f"groups must have one value for each of the {len(outcome)} subjects.")
    codes = group_codes(len(outcome), None if groups is None else np.asarray(groups))
    given = [predicted] if against is None else [predicted, against]
    models = [[ScoredRows(truth, rows, _predictions(own, at, truth)[rows])] for own in given]
    parts = {Part.RISK} if at is None else {Part.RISK, Part.SURVIVAL}
    # Where causes compete, the likelihood needs a curve for each.
    metrics = [metric for metric in METRICS.values() if not (outcome.causes and metric is LOG_LIKELIHOOD)]
    wanted = [(metric, np.nan) for metric in metrics]
    wanted += [(metric_at(time), time) for time in timeline.reported_times for metric_at in AT_ONE_TIME]
    found = []
    for metric, time in wanted:
        if metric.needs in parts:
            first, *other = (MeanScore.of(metric, model, codes) for model in models)
            estimate = (first - other[0]).estimate if other else first.estimate.within(*metric.bounds)
            found.append((metric.name, time, estimate.mean, estimate.low, estimate.high, estimate.p))
    table = pd.DataFrame(found, columns=["metric", "time", "value", "low", "high", "p"])
    return table.dropna(subset="value", ignore_index=True).drop(columns=["p"] if against is None else [])


def _checked_times(times: ArrayLike, unit: str | None) -> Floats:
    at = as_vector(times, "times", unit=unit)
    if not (len(at) and np.isfinite(at).all() and at[0] >= 0 and at[-1] > 0 and (np.diff(at) > 0).all()):
        raise InputError("times must rise from 0 or later, with none repeated or missing.")
    return at


def _timeline(y: Outcome, times: Floats | None, asked: float | None) -> Timeline:
    last = np.inf if times is None else times[-1]
    limit = min(last_sound_time(y), last)
    is_few = times is not None and len(times) <= _FEW_TIMES
    own = times[(times > y.origin) & (times <= (asked or limit))] if times is not None and is_few else np.empty(0)
    horizon = asked if asked is not None else max(own, default=min(default_horizon(y), limit))
    if not y.origin < horizon <= limit:
        raise InputError(f"Keep `horizon` above {y.origin:g} and at or below {limit:g}, within follow-up and `times`.")
    since = SinceEntry.of(y)
    if since and y.causes and times is not None:
        raise InputError("With both competing risks and delayed entry, one curve is too little. Give a risk instead.")
    if since and since.last_time > last:
        raise InputError(f"Under delayed entry, these scores need `times` up to {since.last_time:g}.")
    grid = np.unique(np.minimum(scoring_grid(y), last))
    return Timeline(horizon, own if len(own) else default_taus(y, horizon), grid, since)


def _predictions(predicted: ArrayLike, times: Floats | None, truth: Truth) -> Predictions:
    n = len(truth.outcome)
    no_times = np.empty(0)
    no_values = np.empty((n, 0))
    if times is None:
        if np.ndim(predicted) == 2 and np.shape(predicted)[1] > 1:
            raise InputError("A table of predictions needs the `times` of its columns.")
        return Predictions(as_vector(predicted, "risk", n), Curves(no_times, no_values), no_times, no_values)
    curves = _checked_curves(predicted, n, times)
    if times[0] > 0:
        curves = np.column_stack((np.ones(n), curves))
        times = np.append(0.0, times)
    needed = truth.timeline.times
    survival = along_lines(curves, times, needed[None, :])
    return Predictions(-np.asarray(np.trapezoid(curves, times)), Curves(needed, survival), no_times, no_values)


def _checked_curves(predicted: ArrayLike, n: int, times: Floats) -> Floats:
    curves = np.asarray(predicted, float)
    curves = curves[:, None] if curves.ndim == 1 else curves
    if curves.shape != (n, len(times)):
        raise InputError(f"Give a row for each of {n} subjects and a column for each of {len(times)} times.")
    if not ((curves >= 0) & (curves <= 1)).all():
        raise InputError("With `times`, predictions are chances of being event-free, from 0 to 1, with none missing.")
    if (np.diff(curves) > 1e-6).any():
        raise InputError(
            "Some predictions rise with time. Give chances of being event-free, which are 1 less the risk."
        )
    return curves
