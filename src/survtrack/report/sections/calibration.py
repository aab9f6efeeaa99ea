"""Whether the predicted risks can be taken at face value."""

import numpy as np
import pandas as pd

from survtrack.metrics.calibration import D_BINS, calibration_curve
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, new_figure, picture
from survtrack.report.held_out import HeldOut, featured
from survtrack.report.wording import interval, number, p_value, time_text
from survtrack.study.results.reading import StudyResult

_MOST_HORIZONS = 4


def calibration_section(result: StudyResult) -> Section | None:
    models = {model: HeldOut.of(result, model) for model in featured(result) if model != "km"}
    if not models:
        return None
    first = next(iter(models.values()))
    blocks: list[Block] = []
    if first.y.entry is None:
        horizons = first.horizons[-_MOST_HORIZONS:]
        blocks += [_curves(models, horizons, result.time_unit), _table(models, horizons, result.time_unit)]
    else:
        blocks.append(
            "Calibration at fixed times is left out. Under delayed entry the subjects were selected by having "
            "survived, so their mean prediction has no observed counterpart. D-calibration allows for that."
        )
    return Section("Calibration", [*blocks, _d_calibration(models)])


def _curves(models: dict[str, HeldOut], horizons: list[float], unit: str | None) -> Picture:
    figure = new_figure(3.2, min(9.0, 3.4 * len(horizons)))
    for axes, time in zip(figure.subplots(1, len(horizons), squeeze=False)[0], horizons, strict=True):
        top = 0.0
        for (model, held_out), colour, marker in zip(models.items(), COLOURS, "os", strict=False):
            curve = calibration_curve(held_out.y, held_out.chance_by(time), time)
            axes.vlines(curve["predicted"], curve["low"], curve["high"], color=colour, alpha=0.45, linewidth=1)
            axes.plot(curve["predicted"], curve["observed"], marker + "-", color=colour, markersize=4, label=model)
            top = np.nanmax([top, *curve.max()])
        limits = (0, min(1.0, 1.05 * top) or 1.0)
        axes.plot(limits, limits, ":", color=GREY, zorder=0)
        axes.set(xlim=limits, ylim=limits, xlabel="Predicted risk", title=f"By {time_text(time, unit)}", aspect="equal")
    figure.axes[0].set_ylabel("Observed risk")
    figure.axes[0].legend(loc="upper left")
    bars = (
        "The NPMLE gives the observed risk, and has no interval."
        if held_out.y.has_intervals
        else "Bars are 95% intervals."
    )
    return picture(figure, f"Held-out subjects in equal bins of predicted risk. The dotted line is perfect. {bars}")


def _table(models: dict[str, HeldOut], horizons: list[float], unit: str | None) -> Table:
    rows = [
        {"Model": model, "By": time_text(time, unit)}
        | {
            name.capitalize(): f"{number(r.value)}\n{interval(r.low, r.high)}"
            for name, r in held_out.calibration(time).items()
        }
        for model, held_out in models.items()
        for time in horizons
    ]
    caption = (
        "Both are 1 when calibration is perfect. A slope below 1 means that predictions are too extreme, and a ratio "
        "above 1 that they are too low. Small print gives 95% intervals."
    )
    return Table(caption, pd.DataFrame(rows).fillna("-"), 2)


def _d_calibration(models: dict[str, HeldOut]) -> Picture:
    figure = new_figure(2.3, 4.5 * len(models))
    panels = figure.subplots(1, len(models), sharey=True, squeeze=False)[0]
    for axes, (model, held_out), colour in zip(panels, models.items(), COLOURS, strict=False):
        shares, p = held_out.d_calibration()
        axes.bar((np.arange(D_BINS) + 0.5) / D_BINS, shares, width=0.9 / D_BINS, color=colour)
        axes.axhline(1 / D_BINS, color="black", linestyle=":")
        axes.set(xlabel="Predicted survival at the subject's own event time", title=f"{model}, p {p_value(p)}")
    panels[0].set_ylabel("Share of subjects")
    caption = (
        "D-calibration. If whole curves are right, the bars are level. Censored subjects are spread over the bars "
        "that remain possible for them, which evens the bars, so a large p-value is weak comfort."
    )
    return picture(figure, caption)
