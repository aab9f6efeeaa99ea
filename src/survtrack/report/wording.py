"""Numbers and findings in words, shared by the terminal and the report."""

import math

import pandas as pd

from survtrack.metrics.scorer import METRICS
from survtrack.study.results import StudyResult


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.2f}" if abs(value) >= 10 else f"{value:.3f}" if abs(value) >= 0.2 else f"{value:.4f}"


def interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{number(low)} to {number(high)}"


def p_value(p: float) -> str:
    return "-" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def cohort_sentence(result: StudyResult) -> str:
    cohort, splits = result.manifest["cohort"], result.manifest["splits"]
    unit = f" {result.time_unit}" if result.time_unit else ""
    return (
        f"{cohort['subjects']:,} subjects, {cohort['events']:,} events, {cohort['features']:,} features; "
        f"{splits} train/test split{'s' * (splits > 1)}; horizon {result.timeline.horizon:g}{unit}."
    )


def score_table(result: StudyResult) -> pd.DataFrame:
    """Mean scores as text, best model first."""
    return result.means.map(number).rename(columns=lambda metric: METRICS[metric].label).rename_axis(None, axis=1)


def verdict(result: StudyResult) -> list[str]:
    """Which model leads, and whether it can be told from Cox and from no covariates."""
    best, metric = result.chosen, METRICS[result.lead_metric]
    if best is None:
        return ["No model could be chosen."]
    lines = [f"{best} has the best {metric.label} ({'higher' if metric.higher_is_better else 'lower'} is better)."]
    for other in ("cox", "km"):
        if other != best and other in result.means.index:
            row = result.difference(best, other, result.lead_metric)
            finding = "a clear difference" if row["holm_p"] < 0.05 else "which chance could explain"
            if row["p"] < 0.05 <= row["holm_p"]:
                finding = "which is suggestive only; more --repeats would sharpen the test"
            lines.append(
                f"Against {other}: {number(row['difference'])} (95% interval {interval(row['low'], row['high'])}; "
                f"p {p_value(row['holm_p'])} after adjusting for all pairs), {finding}."
            )
    return lines
