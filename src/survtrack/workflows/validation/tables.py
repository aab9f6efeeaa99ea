"""A validation's tables, from the same estimates as its figures."""

import numpy as np
import pandas as pd

from survtrack.metrics.net_benefit import net_benefit
from survtrack.report.held_out import HeldOut, featured
from survtrack.stats.paired import Estimate
from survtrack.study.results.validation import OWN_CURVE, Scored

_THRESHOLDS = np.arange(1, 19) / 20


def score_table(scored: Scored, model: str, lead_metric: str) -> pd.DataFrame:
    """Columns `metric`, `value`, `low` and `high`, for the scores that are defined."""
    summary = scored.summary.set_index(["model", "metric"])
    found = {row.Index: Estimate(row.mean, row.low, row.high) for row in summary.loc[model].itertuples()}
    held_out = HeldOut.of(scored, model)
    horizon = held_out.horizons[-1]
    by_time = scored.events.rows_of_interest(scored.scores_by_time)
    is_wanted = (by_time["model"] == model) & (by_time["time"] == horizon) & by_time["landmark"].isna()
    for row in by_time[is_wanted].itertuples():
        found[f"{row.metric}_at_horizon"] = Estimate(row.value, row.low, row.high)
    found[f"{OWN_CURVE}_{lead_metric}"] = Estimate(summary["mean"].get((OWN_CURVE, lead_metric), np.nan))
    found |= _calibration_scores(held_out, horizon)
    rows = [(metric, estimate.mean, estimate.low, estimate.high) for metric, estimate in found.items()]
    return pd.DataFrame(rows, columns=["metric", "value", "low", "high"]).dropna(subset="value", ignore_index=True)


def calibration_table(scored: Scored) -> pd.DataFrame:
    rows = []
    for model in featured(scored):
        held_out = HeldOut.of(scored, model)
        for time in held_out.horizons:
            for metric, found in _calibration_scores(held_out, time).items():
                rows.append((model, time, metric, found.mean, found.low, found.high))
    return pd.DataFrame(rows, columns=["model", "time", "metric", "value", "low", "high"])


def net_benefit_table(scored: Scored) -> pd.DataFrame:
    """At the horizon. Empty under delayed entry, where subjects share no moment of decision."""
    rows = []
    for model in featured(scored):
        held_out = HeldOut.of(scored, model)
        y = held_out.y
        if y.entry is not None:
            break
        time = held_out.horizons[-1]
        own = net_benefit(y, held_out.chance_by(time), time, _THRESHOLDS, held_out.weights)
        (risk,) = net_benefit(y, np.ones(len(y)), time, np.zeros(1), held_out.weights)
        everyone = (risk - _THRESHOLDS) / (1 - _THRESHOLDS)
        rows += [(model, time, *values) for values in zip(_THRESHOLDS, own, everyone, strict=True)]
    return pd.DataFrame(rows, columns=["model", "time", "threshold", "net_benefit", "treat_everyone"])


def _calibration_scores(held_out: HeldOut, time: float) -> dict[str, Estimate]:
    found = held_out.calibration(time)
    scores = {
        "calibration_slope": found.slope,
        "observed_over_expected": found.observed_over_expected,
        "ici": found.ici,
    }
    return {metric: estimate for metric, estimate in scores.items() if estimate is not None}
