"""A frozen model's scores on one cohort, with intervals."""

import contextlib
from dataclasses import replace

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.splits import bootstrap_rows, bootstrap_share, group_codes
from survtrack.metrics.calibration import observed_over_expected
from survtrack.metrics.predictions import Predictions, Timeline
from survtrack.metrics.scorer import METRICS, Scorer, lead_metric
from survtrack.models.cox.cox import Cox
from survtrack.stats.npmle import marginal_curve
from survtrack.stats.paired import Z_95, Estimate, from_bootstrap

_RESAMPLES = 300


def validation_scores(
    y: Outcome, groups: Integers | None, predicted: Predictions, timeline: Timeline, seed: int, notes: list[str]
) -> pd.DataFrame:
    """Columns `metric`, `value`, `low` and `high`. Intervals come from resampling subjects, or groups."""
    scorer = Scorer(y, timeline)
    everyone = np.arange(len(y))
    lead = lead_metric(y)
    metrics = list(dict.fromkeys(["c_index", "uno_c", "auc", "ibs", lead]))
    observed = scorer.scores(everyone, predicted, metrics)
    rng = np.random.default_rng(seed)
    notes += [f"{METRICS[metric].label} is missing: {reason}." for metric, reason in observed.reasons.items()]
    share = bootstrap_share(y, groups)
    draws = [bootstrap_rows(len(y), groups, rng, share) for _ in range(_RESAMPLES)]
    resampled = pd.DataFrame([scorer.scores(rows, predicted[rows], metrics).values for rows in draws])
    found = {
        metric: from_bootstrap(value, resampled[metric].dropna().to_numpy(), share).within(*METRICS[metric].bounds)
        for metric, value in observed.values.items()
        if metric not in observed.reasons
    }
    flat = replace(predicted, survival=np.tile(marginal_curve(y).survival(predicted.times), (len(y), 1)))
    found[f"km_{lead}"] = Estimate(scorer.scores(everyone, flat, [lead]).values[lead])
    at_horizon = predicted.survival_at([timeline.horizon])[:, 0]
    with contextlib.suppress(UndefinedScoreError):
        found["calibration_slope"] = _calibration_slope(y, groups, at_horizon, draws, share)
    with contextlib.suppress(UndefinedScoreError):
        ratio = observed_over_expected(y, 1 - at_horizon, timeline.horizon, group_codes(len(y), groups))
        found["observed_over_expected"] = Estimate(ratio.value, ratio.low, ratio.high)
    rows = [(metric, estimate.mean, estimate.low, estimate.high) for metric, estimate in found.items()]
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high"])


def _calibration_slope(
    y: Outcome, groups: Integers | None, survival: Floats, draws: list[Integers], share: float
) -> Estimate:
    """Cox's coefficient for log(-log S), which in a Cox model is the prognostic index plus a constant."""
    index = np.log(-np.log(np.clip(survival, 1e-300, 1 - 1e-12)))[:, None]

    def fitted(rows: Integers) -> tuple[float, float]:
        if np.ptp(index[rows]) < 1e-9 or y.event[rows].sum() < 2:
            raise UndefinedScoreError("the predictions do not vary")
        model = Cox().fit(index[rows], y[rows])
        if model.standard_errors_ is None or model.stabilised_:
            raise UndefinedScoreError("the predictions separate the outcomes")
        return model.coef_[0], model.standard_errors_[0]

    slope, error = fitted(np.arange(len(y)))
    if groups is None:
        return Estimate(slope, slope - Z_95 * error, slope + Z_95 * error)
    slopes = []
    for rows in draws[:100]:
        with contextlib.suppress(UndefinedScoreError):
            slopes.append(fitted(rows)[0])
    return from_bootstrap(slope, np.array(slopes), share)
