"""Whether the predicted risks can be taken at face value."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survtrack.metrics.calibration import D_BINS
from survtrack.report.blocks import Block, Bullets, Picture, Section, Table
from survtrack.report.cautions import thin_follow_up
from survtrack.report.figures import COLOURS, GREY, add_legend, new_axes, new_panels, picture
from survtrack.report.held_out import HeldOut, featured
from survtrack.report.wording import interval, number, p_value, pooled_landmarks, time_text
from survtrack.stats.paired import Estimate
from survtrack.study.results.events import Events
from survtrack.study.results.evidence import Evidence

_MOST_HORIZONS = 4
_HISTOGRAM_BINS = 40


def calibration_section(result: Evidence) -> Section | None:
    models = {model: HeldOut.of(result, model) for model in featured(result) if model != "km"}
    if not models:
        return None
    first = next(iter(models.values()))
    blocks: list[Block] = [*pooled_landmarks(result)]
    if first.y.entry is not None and result.timeline.since_entry:
        blocks.append("Times count from each subject's entry, and each risk is conditional on having entered.")
    if first.followed.entry is None:
        horizons = first.horizons[-_MOST_HORIZONS:]
        blocks += [_curves(result, models, horizons), _table(models, horizons, result.time_unit)]
        thin = [text for time in horizons for text in thin_follow_up(first, time, result.time_unit)]
        if thin:
            blocks.append(Bullets(thin, f"Where the curves of {next(iter(models))} rest on few subjects"))
    else:
        blocks.append(
            "Calibration at fixed times is left out. Under delayed entry the subjects were selected by having "
            "survived, so their mean prediction has no observed counterpart. D-calibration allows for that."
        )
    if first.y.end is None:
        blocks.append(_d_calibration(models, result.events))
    else:
        blocks.append("D-calibration is left out: an onset may go unseen, so the time of the first event is unknown.")
    return Section("Calibration", blocks)


def _curves(result: Evidence, models: dict[str, HeldOut], horizons: list[float]) -> Picture:
    figure, panels = new_panels(len(horizons), 3.4)
    for panel, time in zip(panels, horizons, strict=True):
        axes, below = panel.subplots(2, sharex=True, height_ratios=[7, 1], gridspec_kw={"hspace": 0.06})
        _draw_time(axes, below, models, time)
        axes.set(title=f"By {time_text(time, result.time_unit)}", ylabel=f"Observed risk{result.events.of}")
        add_legend(axes)
    method = "a Cox model on a spline of the prediction, with follow-up cut at that time"
    if result.events.causes:
        method = f"a regression on a spline of the prediction, which allows for {result.events.competing}"
    caption = (
        "Observed against predicted risk in held-out subjects, with 95% bands. The dotted line is perfect. Observed "
        f"risk is from {method}. Curves span the middle 98% of the predictions, whose histogram is below."
    )
    return picture(figure, caption)


def _draw_time(axes: Axes, below: Axes, models: dict[str, HeldOut], time: float) -> None:
    top = 0.0
    for (model, held_out), colour, style in zip(models.items(), COLOURS, ("-", "-."), strict=False):
        curve = held_out.calibration(time).curve
        if curve is None:
            continue
        axes.fill_between(curve["predicted"], curve["low"], curve["high"], color=colour, alpha=0.16, linewidth=0)
        # A model that predicts one risk for everyone has a point, not a curve.
        marker = "o" if len(curve) == 1 else ""
        axes.plot(curve["predicted"], curve["observed"], style, marker=marker, color=colour, label=model)
        top = max(top, curve["predicted"].max(), curve["observed"].max())
    limits = (0, min(1.0, 1.1 * top) or 1.0)
    axes.plot(limits, limits, ":", color=GREY, zorder=0)
    axes.set(xlim=limits, ylim=limits)
    for held_out, colour in zip(models.values(), COLOURS, strict=False):
        counts, edges = np.histogram(held_out.chance_by(time), _HISTOGRAM_BINS, limits, weights=held_out.weights)
        below.stairs(counts, edges, fill=True, color=colour, alpha=0.45)
    below.set(xlabel="Predicted risk", yticks=[])
    below.spines["left"].set_visible(False)


def _table(models: dict[str, HeldOut], horizons: list[float], unit: str | None) -> Table:
    rows = []
    for model, held_out in models.items():
        for time in horizons:
            found = held_out.calibration(time)
            measures = (found.slope, found.observed_over_expected, found.ici)
            rows.append((model, time_text(time, unit), *map(_cell, measures)))
    caption = (
        "From the same estimate of observed risk as the curves. A slope below 1 means that predictions are too "
        "extreme, and a ratio above 1 that they are too low. The integrated calibration index (ICI) is the mean "
        "distance between predicted and observed risk; chance alone keeps it above 0. Small print gives 95% intervals."
    )
    return Table(caption, pd.DataFrame(rows, columns=["Model", "By", "Slope", "Observed/expected", "ICI"]), 2)


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    return f"{number(estimate.mean)}\n{interval(estimate.low, estimate.high)}".strip()


def _d_calibration(models: dict[str, HeldOut], events: Events) -> Picture:
    figure, panels = new_axes(len(models), 2.2, share_y=True)
    for axes, (model, held_out), colour in zip(panels, models.items(), COLOURS, strict=False):
        shares, p = held_out.d_calibration()
        axes.bar((np.arange(D_BINS) + 0.5) / D_BINS, shares, width=0.9 / D_BINS, color=colour)
        axes.axhline(1 / D_BINS, color="black", linestyle=":")
        title = model if np.isnan(p) else f"{model}, p {p_value(p)}"
        axes.set(xlabel="Predicted survival at the subject's own event time", ylabel="Share of subjects", title=title)
    of_what = " of the time to the first event, of any kind" if events.causes else ""
    caption = (
        f"D-calibration{of_what}. If whole curves are right, the bars are level. Censored subjects are spread over "
        "the bars that remain possible for them, which evens the bars, so level bars are weak comfort."
    )
    return picture(figure, caption)
