"""Mean predicted curves against the observed one, and risks by outcome."""

import numpy as np

from survtrack.report.blocks import Block, Section, Table
from survtrack.report.figures import COLOURS, GREY, new_figure, picture, time_label
from survtrack.report.wording import number
from survtrack.study.results.reading import StudyResult

ORDER = 55


def section(result: StudyResult) -> Section | None:
    curves, errors, histograms = map(result.table, ("mean_curves", "curve_errors", "risk_histograms"))
    if curves is None or errors is None or histograms is None:
        return None
    observed = "NPMLE" if curves["low"].isna().all() else "Kaplan-Meier"
    figure = new_figure(2.8 * len(errors))
    for (left, right), model in zip(figure.subplots(len(errors), 2, squeeze=False), errors["model"], strict=True):
        curve, bars = curves[curves["model"] == model], histograms[histograms["model"] == model]
        left.fill_between(curve["time"], curve["low"], curve["high"], color=GREY, alpha=0.16, linewidth=0)
        left.plot(curve["time"], curve["observed"], color=GREY, label=observed)
        left.plot(curve["time"], curve["predicted"], "--", color=COLOURS[2], label="Mean prediction")
        left.set(title=model, xlabel=time_label(result.time_unit), ylabel="Event-free", ylim=(0, 1.02))
        edges = np.append(bars["low"], bars["high"].iloc[-1])
        right.stairs(bars["censored"], edges, fill=True, color=COLOURS[0], alpha=0.35, label="Censored")
        right.stairs(bars["event"], edges, color=COLOURS[2], linewidth=1.5, label="Event")
        right.set(title=model, xlabel="Predicted risk", ylabel="Subjects")
        right.margins(y=0.3)
        right.yaxis.get_major_locator().set_params(integer=True)
        left.legend(fontsize=8.5)
        right.legend(fontsize=8.5, ncols=2, loc="upper right")
    shown = errors.set_index("model").map(number).reset_index()
    shown.columns = ["Model", "RMSE", "Mean absolute error", "Median absolute error"]
    band = ", with its 95% band" * (observed != "NPMLE")
    blocks: list[Block] = [
        picture(
            figure,
            f"Held-out subjects. Left: their mean predicted curve against the {observed} estimate{band}. "
            "Right: their risks, by outcome.",
        ),
        Table(
            f"Gaps between those two curves at {len(curves) // len(errors)} times up to the horizon. They show "
            "calibration on average only: a model with no covariates does well here too.",
            shown,
        ),
    ]
    return Section("Predicted against observed", blocks)
