"""What the visits are worth, and the scores at each landmark."""

import itertools

import pandas as pd

from survtrack.metrics.scorer import AT_ONE_TIME, METRICS
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, add_legend, new_axes, picture
from survtrack.report.held_out import featured
from survtrack.report.wording import interval, number, time_text
from survtrack.study.design.visit_models import BASELINE_ONLY, LAST_VALUE
from survtrack.study.results.reading import StudyResult

_STEPS = (
    (LAST_VALUE, BASELINE_ONLY, "the last values in place of those at baseline"),
    ("cox", LAST_VALUE, "the markers' whole past in place of their last values"),
)


def has_landmarks(result: StudyResult) -> bool:
    return result.scores_by_time is not None and bool(result.scores_by_time["landmark"].notna().any())


def worth_of_visits(result: StudyResult) -> list[str]:
    """A sentence for each step from the baseline-only model to the whole history. None without landmarks."""
    if not has_landmarks(result):
        return []
    sentences = []
    for model, other, change in _STEPS:
        if model in result.means.index and other in result.means.index:
            gains = " and ".join(_gain(result, model, other, metric) for metric in ("auc", result.lead_metric))
            sentences.append(f"With {change} ({model} against {other}), {gains}.")
    return sentences


def landmarks_section(result: StudyResult, scores: pd.DataFrame) -> Section:
    horizon = result.timeline.horizon
    models = [*featured(result), LAST_VALUE, BASELINE_ONLY]
    models = [model for model in dict.fromkeys(models) if model in result.means.index]
    own = result.events.rows_of_interest(scores)
    own = own[own["time"] == own["time"].max()]
    method = (
        f"At each landmark, the subjects still at risk get a prediction{result.events.of} for the next "
        f"{time_text(horizon, result.time_unit)}, from their visits so far. Each landmark is scored apart, with its "
        "own censoring weights, and a model's overall score is the mean over landmarks."
    )
    blocks: list[Block] = [method, *worth_of_visits(result), _figure(result, own, models), _table(result, own, models)]
    return Section("What the visits are worth", blocks)


def _gain(result: StudyResult, model: str, other: str, metric: str) -> str:
    row = result.difference(model, other, metric)
    bounds = "" if pd.isna(row["low"]) else f" ({row['low']:+z.3f} to {row['high']:+z.3f})"
    return f"{METRICS[metric].label} changes by {row['difference']:+z.3f}{bounds}"


def _figure(result: StudyResult, scores: pd.DataFrame, models: list[str]) -> Picture:
    figure, (brier, auc) = new_axes(2, 2.7)
    panels = {"brier": brier, "auc": auc}
    looks = dict(zip(models, zip(itertools.cycle(["o-", "s-.", "^--", "d-"]), COLOURS), strict=False))
    for model, (style, colour) in ({"km": (".:", GREY)} | looks).items():
        for metric, axes in panels.items():
            own = scores[(scores["model"] == model) & (scores["metric"] == metric)]
            axes.plot(own["landmark"], own["value"], style, color=colour, label=model, markersize=4)
    label = f"Landmark ({result.time_unit})" if result.time_unit else "Landmark"
    brier.set(xlabel=label, ylabel="Brier score (lower is better)", ylim=(0, None))
    auc.set(xlabel=label, ylabel="AUC (higher is better)", ylim=(None, 1))
    add_legend(brier)
    add_legend(auc)
    return picture(figure, "From held-out predictions. The subjects at risk differ from one landmark to the next.")


def _table(result: StudyResult, scores: pd.DataFrame, models: list[str]) -> Table:
    cells = scores.set_index(["landmark", "model", "metric"])
    rows = []
    for landmark, model in itertools.product(scores["landmark"].unique(), models):
        row = {"Landmark": time_text(landmark, result.time_unit), "Model": model}
        for metric in (metric_at(result.timeline.horizon) for metric_at in AT_ONE_TIME):
            found = cells.loc[landmark, model, metric.name]
            row[metric.label] = f"{number(found['value'])}\n{interval(found['low'], found['high'])}"
        rows.append(row)
    return Table("With 95% intervals. scores_by_time.csv has every model, time and cause.", pd.DataFrame(rows), 2)
