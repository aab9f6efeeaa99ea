"""The Brier score and AUC at each time up to the horizon."""

import itertools

import numpy as np
import pandas as pd

from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.auc import aucs
from survtrack.metrics.brier import brier_scores
from survtrack.metrics.scorer import AT_ONE_TIME
from survtrack.metrics.truth import Truth
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, add_legend, new_axes, picture, time_label
from survtrack.report.held_out import HeldOut, featured
from survtrack.report.landmarks import has_landmarks, landmarks_section
from survtrack.report.wording import fixed_time_text, interval, number
from survtrack.study.results.evidence import Evidence
from survtrack.study.results.reading import StudyResult

_TITLE = "Scores over time"
_MOST_MODELS = 5


def over_time_section(result: Evidence) -> Section | None:
    models = [model for model in dict.fromkeys([*featured(result), *result.means.index]) if model != "km"]
    if not models:
        return None
    if isinstance(result, StudyResult) and result.scores_by_time is not None and has_landmarks(result):
        return landmarks_section(result, result.scores_by_time)
    try:
        blocks: list[Block] = [_figure(result, models[:_MOST_MODELS])]
    except UndefinedScoreError as reason:
        return Section(_TITLE, [f"They are left out. {reason}."])
    if result.scores_by_time is not None:
        blocks.append(_table(result, result.scores_by_time))
    return Section(_TITLE, blocks)


def _figure(result: Evidence, models: list[str]) -> Picture:
    times = result.timeline.brier_times
    first = HeldOut.of(result, models[0])
    truth = Truth(first.y, result.timeline, sampling_weights=first.weights)
    status = truth.status(times)
    everyone = np.arange(len(first.y))
    figure, (brier, auc) = new_axes(2, 2.7)
    looks = dict(zip(models, zip(itertools.cycle(["-", "-.", "--"]), COLOURS), strict=False))
    looks |= {"km": (":", GREY)} if "km" in result.means.index else {}
    for model, (style, colour) in looks.items():
        survival = truth.spared(everyone, HeldOut.of(result, model).predicted, times)
        brier.plot(times, brier_scores(status, survival, truth.weights), style, color=colour, label=model)
        if model != "km":
            auc.plot(times, aucs(status.weighted(truth.weights), -survival), style, color=colour, label=model)
    auc.axhline(0.5, linestyle=":", color=GREY)
    label = time_label(result.time_unit) + (" since entry" if result.timeline.since_entry else "")
    brier.set(xlabel=label, ylabel="Brier score (lower is better)", ylim=(0, None))
    auc.set(xlabel=label, ylabel="AUC (higher is better)", ylim=(None, 1))
    add_legend(brier)
    add_legend(auc)
    return picture(
        figure, f"From held-out predictions{result.events.of}. Early AUCs rest on few events, and are noisy."
    )


def _table(result: Evidence, scores: pd.DataFrame) -> Table:
    events = result.events
    names = dict(zip(events.causes or [""], events.names, strict=True))
    scores = scores.fillna({"cause": ""})
    cells = scores.set_index(["cause", "time", "model", "metric"]).sort_index()
    rows = []
    for cause, time, model in itertools.product(scores["cause"].unique(), scores["time"].unique(), featured(result)):
        row = {"Event": names[cause]} if cause else {}
        row |= {"At": fixed_time_text(result, time), "Model": model}
        for metric in (metric_at(time) for metric_at in AT_ONE_TIME):
            found = cells.loc[cause, time, model, metric.name]
            row[metric.label] = f"{number(found['value'])}\n{interval(found['low'], found['high'])}"
        rows.append(row)
    caption = (
        "With 95% intervals. The scaled Brier score is the share of squared error that a model removes, against "
        "giving everyone the same risk. scores_by_time.csv has every model."
    )
    return Table(caption, pd.DataFrame(rows), 3 if events.causes else 2)
