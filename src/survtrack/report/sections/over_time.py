"""The Brier score and AUC at each time up to the horizon."""

import itertools

from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.auc import aucs
from survtrack.metrics.brier import brier_scores
from survtrack.metrics.status import status_at
from survtrack.report.blocks import Section
from survtrack.report.figures import COLOURS, GREY, new_figure, picture, time_label
from survtrack.report.held_out import HeldOut, featured
from survtrack.study.results.reading import StudyResult

_TITLE = "Scores over time"
_MOST_MODELS = 5


def over_time_section(result: StudyResult) -> Section | None:
    models = [model for model in dict.fromkeys([*featured(result), *result.means.index]) if model != "km"][
        :_MOST_MODELS
    ]
    if not models:
        return None
    times = result.timeline.brier_times
    try:
        status = status_at(HeldOut.of(result, models[0]).y, times)
    except UndefinedScoreError as reason:
        return Section(_TITLE, [f"They are left out. {reason}."])
    figure = new_figure(3.1)
    brier, auc = figure.subplots(1, 2)
    for model, colour, style in zip(models, COLOURS, itertools.cycle(["-", "-.", "--"])):
        survival = HeldOut.of(result, model).survival(times)
        brier.plot(times, brier_scores(status, survival), style, color=colour, label=model)
        auc.plot(times, aucs(status, -survival), style, color=colour)
    if "km" in result.means.index:
        brier.plot(times, brier_scores(status, HeldOut.of(result, "km").survival(times)), ":", color=GREY, label="km")
    auc.axhline(0.5, linestyle=":", color=GREY)
    brier.set(xlabel=time_label(result.time_unit), ylabel="Brier score (lower is better)", ylim=(0, None))
    auc.set(xlabel=time_label(result.time_unit), ylabel="AUC (higher is better)", ylim=(None, 1))
    brier.legend(fontsize=8.5)
    return Section(
        _TITLE, [picture(figure, "From held-out predictions. Early AUCs rest on few events, and are noisy.")]
    )
