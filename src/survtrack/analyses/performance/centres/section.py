"""The forest plot, and the pooled scores."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from survtrack.analyses.performance.centres.tables import CENTRES, POOLED, SCALES
from survtrack.core.privacy import STAR, STAR_MEANING
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, SMALL, new_axes, picture
from survtrack.report.held_out import featured
from survtrack.report.importances import shortened
from survtrack.report.wording import fixed_time_text, interval, number, p_value
from survtrack.study.results.reading import StudyResult

_LONGEST_NAME = 14
_RATIO_TICKS = 2.0 ** np.arange(-6, 7)


def centres_section(result: StudyResult) -> Section | None:
    centres = result.table(CENTRES)
    pooled = result.table(POOLED)
    if centres is None or pooled is None:
        return None
    blocks: list[Block] = [
        _forest(result, model, centres[centres["model"] == model], pooled[pooled["model"] == model])
        for model in featured(result)
        if (centres["model"] == model).any()
    ]
    if len(pooled):
        blocks.append(_pooled_table(pooled))
    return Section("Across centres", blocks)


def _forest(result: StudyResult, model: str, scores: pd.DataFrame, pooled: pd.DataFrame) -> Picture:
    centres = scores.drop_duplicates("centre").sort_values("subjects", ascending=False, kind="stable")
    places = pd.Series(range(len(centres)), centres["centre"])
    bottom = len(centres) + 0.5
    metrics = [metric for metric in SCALES if (scores["metric"] == metric).any()]
    labels = [_label(row.centre, row.events, row.subjects) for row in centres.itertuples()]
    figure, panels = new_axes(len(metrics), 1.2 + 0.18 * len(centres))
    for axes, metric in zip(panels, metrics, strict=True):
        own = scores[scores["metric"] == metric]
        rows = own["centre"].map(places)
        sizes = 8 + 45 * (own["weight"] / own["weight"].max()).fillna(1.0)
        axes.hlines(rows, own["low"], own["high"], color=COLOURS[0], linewidth=1)
        axes.scatter(own["value"], rows, sizes, marker="s", color=COLOURS[0], linewidths=0)
        axes.axvline(SCALES[metric].reference, color=GREY, linestyle=":")
        for row in pooled[pooled["metric"] == metric].itertuples():
            axes.hlines(bottom, row.new_low, row.new_high, color=COLOURS[2], linewidth=1)
            corners = bottom + np.array([0, 0.4, 0, -0.4])
            axes.fill([row.low, row.value, row.high, row.value], corners, color=COLOURS[2])
        _set_scale(axes, metric, own)
        axes.set_yticks([*places, bottom], [*labels, "Pooled"])
        axes.tick_params(labelsize=SMALL)
        axes.set(title=shortened(model, 20), ylim=(bottom + 0.8, -0.8))
    horizon = fixed_time_text(result, result.timeline.reported_times[-1])
    caption = (
        f"Each {result.manifest.config.data.split_by} (events/subjects), scored by {model} trained on the others, with "
        f"95% intervals. Calibration is of the risk{result.events.of} by {horizon}, and needs five events by then. "
        "Squares grow with their weight. The diamond is the pooled score, and its line the range to expect in a new "
        "centre."
    )
    return picture(figure, caption + (f" {STAR_MEANING}" if centres["events"].isna().any() else ""))


def _set_scale(axes: Axes, metric: str, scores: pd.DataFrame) -> None:
    """A small centre's interval may run off the panel, which would otherwise leave no room for the rest."""
    axes.set_xlabel(SCALES[metric].label)
    low = min(scores["value"].min(), scores["low"].quantile(0.1), SCALES[metric].reference)
    high = max(scores["value"].max(), scores["high"].quantile(0.9), SCALES[metric].reference)
    if metric != "observed_over_expected":
        axes.set_xlim(low - 0.1 * (high - low), high + 0.1 * (high - low))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        return
    low, high = min(low / 1.2, 0.5), max(high * 1.2, 2.0)
    ticks = _RATIO_TICKS[::2] if high / low > 20 else _RATIO_TICKS
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:.2g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(low, high)


def _label(centre: str, events: float, subjects: int) -> str:
    name = shortened(centre, _LONGEST_NAME)
    return f"{name} ({STAR if pd.isna(events) else f'{events:,.0f}'}/{subjects:,})"


def _pooled_table(pooled: pd.DataFrame) -> Table:
    rows = [
        {
            "Model": row.model,
            "Score": SCALES[row.metric].label,
            "Centres": str(row.centres),
            "Pooled": f"{number(row.value)}\n{interval(row.low, row.high)}",
            "In a new centre": interval(row.new_low, row.new_high) or "-",
            "Tau": number(row.tau),
            "I²": f"{row.i_squared:.0%}",
            "p": p_value(row.p),
        }
        for row in pooled.itertuples()
    ]
    caption = (
        "Random-effects pooling, which weighs each centre by its precision, with 95% intervals. Tau is the standard "
        "deviation between centres, on the logit scale for C and the log scale for observed/expected. I² is the share "
        "of the variation that is not chance, and p tests that there is none."
    )
    return Table(caption, pd.DataFrame(rows), 2)
