"""Risk groups: what happened to them, and what was predicted."""

import numpy as np
import pandas as pd

from survtrack.report.blocks import Block, Section
from survtrack.report.figures import new_panels, picture
from survtrack.report.group_curves import draw_group_curves, log_rank_label, panel_height
from survtrack.report.held_out import HeldOut, featured
from survtrack.report.incidence import observed_method
from survtrack.report.wording import NPMLE, pooled_landmarks
from survtrack.stats.group_curves import group_curves
from survtrack.stats.log_rank import log_rank_p
from survtrack.study.results.reading import StudyResult

_GROUPS = ("Low", "Medium", "High")
_IF_EVENTS_COMPETE = (
    "Curves treat every other way of leaving the study as censoring. If some of those subjects had a competing event, "
    "such as death before dementia, one minus the curve overstates the share who will really have the event. Give that "
    "event its own code in the event column, or its own columns with --competing-time and --competing-event."
)


def curves_section(result: StudyResult) -> Section | None:
    panels = dict(_panel(result, model) for model in featured(result))
    if not panels:
        return None
    figure, places = new_panels(len(panels), max(map(panel_height, panels.values())))
    for place, (title, curves) in zip(places, panels.items(), strict=True):
        draw_group_curves(place, curves, result.time_unit, result.events.causes).set_title(title)
    first = HeldOut.of(result, featured(result)[0])
    observed = NPMLE if first.y.has_intervals else "Kaplan-Meier with 95% bands"
    if result.events.causes:
        y = first.y
        observed = observed_method(y) + (", with 95% bands" if y.end is None else "")
    caption = (
        "Held-out subjects in thirds of predicted risk within their fold. Solid lines are what was observed "
        f"({observed}) and dashed lines the mean prediction."
    )
    if "weight" in result.predictions:
        caption = (
            "Held-out subjects in thirds of predicted risk within their fold. Solid lines are what was observed and "
            "dashed lines the mean prediction. Both use the sampling weights, so there is no band and no "
            "test. The counts are of subjects."
        )
    blocks: list[Block] = [*pooled_landmarks(result), picture(figure, caption)]
    if result.manifest.cohort.may_hide_competing:
        blocks.append(_IF_EVENTS_COMPETE)
    return Section("Risk groups", blocks)


def _panel(result: StudyResult, model: str) -> tuple[str, pd.DataFrame]:
    held_out = HeldOut.of(result, model)
    timeline = result.timeline
    third = held_out.thirds
    varies = len(np.unique(third)) > 1
    groups = pd.Categorical.from_codes(third, _GROUPS) if varies else pd.Categorical(["All"] * len(third))
    weights = held_out.weights
    curves = group_curves(held_out.y, groups, timeline.horizon, weights)
    for name, own in curves.groupby("group"):
        members = groups == name
        own_weights = None if weights is None else weights[members]
        mean = np.average(held_out.predicted.curves.spared[members], axis=0, weights=own_weights)
        curves.loc[own.index, "fitted"] = np.interp(own["time"], held_out.predicted.curves.times, mean)
    if not varies or weights is not None or "landmark" in held_out.rows:
        return model, curves
    return f"{model}. {log_rank_label(log_rank_p(held_out.y, groups), held_out.y.causes)}", curves
