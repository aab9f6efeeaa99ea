"""A frozen model's scores on one cohort, with intervals."""

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.splits import group_codes
from survtrack.core.times.horizons import since_entry
from survtrack.core.training import Features, TrainingSet
from survtrack.metrics.estimates import MeanScore, ScoredRows
from survtrack.metrics.predictions import Part, Predictions, Timeline
from survtrack.metrics.scorer import AT_ONE_TIME, METRICS, Scorer, lead_metric
from survtrack.models.marginal import KaplanMeier
from survtrack.stats.paired import Estimate
from survtrack.study.calibration.measures import calibration


def validation_scores(
    y: Outcome,
    groups: Integers | None,
    predicted: Predictions,
    timeline: Timeline,
    notes: list[str],
    weights: Floats | None,
) -> pd.DataFrame:
    """Columns `metric`, `value`, `low` and `high`."""
    scorer = Scorer(y, timeline, sampling_weights=weights)
    everyone = np.arange(len(y))
    lead = lead_metric(y)
    observed = scorer.scores(everyone, predicted, dict.fromkeys(["c_index", "uno_c", "auc", "ibs", lead]))
    notes += [f"{METRICS[name].label} is missing: {reason}." for name, reason in observed.reasons.items()]
    scored = [ScoredRows(scorer, everyone, predicted)]
    codes = group_codes(len(y), groups)
    found = {
        name: MeanScore.of(METRICS[name], scored, codes).estimate.within(*METRICS[name].bounds)
        for name in observed.values
        if name not in observed.reasons
    }
    for metric in (metric_at(timeline.reported_times[-1]) for metric_at in AT_ONE_TIME):
        estimate = MeanScore.of(metric, scored, codes).estimate.within(*metric.bounds)
        if not np.isnan(estimate.mean):
            found[f"{metric.name}_at_horizon"] = estimate
    no_columns = Features.numbered(np.empty((len(y), 0)))
    no_covariates = KaplanMeier().fit_prepared(TrainingSet(no_columns, y, scorer.weights))
    flat = no_covariates.predictions(no_columns, timeline, [Part.SURVIVAL])
    found[f"km_{lead}"] = Estimate(scorer.scores(everyone, flat, [lead]).values[lead])
    found |= _calibration_scores(y, groups, predicted, timeline, notes, weights)
    rows = [(metric, estimate.mean, estimate.low, estimate.high) for metric, estimate in found.items()]
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high"])


def _calibration_scores(
    y: Outcome,
    groups: Integers | None,
    predicted: Predictions,
    timeline: Timeline,
    notes: list[str],
    weights: Floats | None,
) -> dict[str, Estimate]:
    """Those that are defined."""
    last = timeline.reported_times[-1:]
    chance = 1 - timeline.spared(predicted, y, last)[:, 0]
    try:
        found = calibration(since_entry(y), chance, last[0], groups, weights)
    except UndefinedScoreError as reason:
        notes.append(f"Calibration at the horizon is missing: {reason}.")
        return {}
    scores = {
        "calibration_slope": found.slope,
        "observed_over_expected": found.observed_over_expected,
        "ici": found.ici,
    }
    return {metric: estimate for metric, estimate in scores.items() if estimate is not None}
