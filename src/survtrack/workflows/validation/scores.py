"""A frozen model's scores on one cohort, with intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.splits import bootstrap_rows, bootstrap_share
from survtrack.metrics.predictions import Predictions, Timeline
from survtrack.metrics.scorer import METRICS, Scorer, lead_metric
from survtrack.stats.npmle import marginal_curve
from survtrack.stats.paired import Estimate, from_bootstrap
from survtrack.study.calibration.measures import calibration

_RESAMPLES = 300


def validation_scores(
    y: Outcome,
    groups: Integers | None,
    predicted: Predictions,
    timeline: Timeline,
    seed: int,
    notes: list[str],
    weights: Floats | None = None,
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
    found |= _calibration_scores(y, groups, predicted, timeline.horizon, notes, weights)
    rows = [(metric, estimate.mean, estimate.low, estimate.high) for metric, estimate in found.items()]
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high"])


def _calibration_scores(
    y: Outcome, groups: Integers | None, predicted: Predictions, time: float, notes: list[str], weights: Floats | None
) -> dict[str, Estimate]:
    """Those that are defined."""
    chance = 1 - predicted.survival_at([time])[:, 0]
    try:
        found = calibration(y, chance, time, groups, weights)
    except UndefinedScoreError as reason:
        notes.append(f"Calibration at the horizon is missing: {reason}.")
        return {}
    scores = {
        "calibration_slope": found.slope,
        "observed_over_expected": found.observed_over_expected,
        "ici": found.ici,
    }
    return {metric: estimate for metric, estimate in scores.items() if estimate is not None}
