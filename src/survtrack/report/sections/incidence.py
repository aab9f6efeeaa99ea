"""Where causes compete: who has had which event by each time, as observed and as predicted."""

import itertools

import numpy as np
import pandas as pd

from survtrack.core.arrays import Flags, Floats
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import add_legend, new_axes, picture
from survtrack.report.held_out import HeldOut, featured
from survtrack.report.incidence import draw_stack, from_first_time, observed_incidences, observed_method
from survtrack.report.wording import pooled_landmarks, time_text
from survtrack.stats.kaplan_meier import kaplan_meier
from survtrack.study.results.evidence import Evidence

_POINTS = 200
_THIRDS = ("Low risk", "Medium risk", "High risk")


def incidence_section(result: Evidence) -> Section | None:
    if not result.events.causes or result.summary.empty:
        return None
    model = featured(result)[0]
    held_out = HeldOut.of(result, model)
    blocks: list[Block] = [*pooled_landmarks(result), _stacks(result, model, held_out), _table(result, model, held_out)]
    if held_out.y.competing is not None:
        blocks.append(_contrast(result, held_out))
    return Section("The chance of each event", blocks)


def _stacks(result: Evidence, model: str, held_out: HeldOut) -> Picture:
    y = held_out.y
    groups = {"Everyone": np.ones(len(y), bool)}
    if len(np.unique(held_out.thirds)) > 1:
        groups |= {_THIRDS[third]: held_out.thirds == third for third in np.unique(held_out.thirds)}
    figure, panels = new_axes(len(groups), 2.5)
    for axes, (name, members) in zip(panels, groups.items(), strict=True):
        times = np.linspace(y.origin, result.timeline.horizon, _POINTS)
        followed = times[times <= y[members].follow_up]
        weights = None if held_out.weights is None else held_out.weights[members]
        draw_stack(axes, followed, observed_incidences(y[members], followed, weights), result.events, result.time_unit)
        lines = axes.plot(times, _predicted(held_out, members, times).cumsum(axis=0).T, "--", color="black", lw=1)
        lines[0].set_label("Mean prediction")
        axes.set(title=name, xlim=(times[0], times[-1]), ylabel="Share of subjects")
        add_legend(axes)
    caption = (
        f"Held-out subjects by their first event. Areas are observed ({observed_method(y)}), and dashed lines are "
        f"where {model} puts their edges."
    )
    if len(groups) > 1:
        caption += f" The groups are thirds of its predicted risk of {result.events.interest}."
    return picture(figure, caption)


def _table(result: Evidence, model: str, held_out: HeldOut) -> Table:
    y = held_out.y
    times = np.unique(result.timeline.taus.clip(max=result.timeline.horizon))
    observed = observed_incidences(y, times, held_out.weights)
    predicted = _predicted(held_out, np.ones(len(y), bool), times)
    rows = [
        (name, time_text(time, result.time_unit), f"{observed[k, j]:.1%}", f"{predicted[k, j]:.1%}")
        for (k, name), (j, time) in itertools.product(enumerate(result.events.names), enumerate(times))
    ]
    start = f", for someone who is event-free at {time_text(y.origin, result.time_unit)}" if y.origin else ""
    caption = f"The absolute risk of each event{start}: observed, and the mean that {model} predicts."
    return Table(caption, pd.DataFrame(rows, columns=["Event", "By", "Observed", "Predicted"]), 2)


def _contrast(result: Evidence, held_out: HeldOut) -> str:
    events = result.events
    horizon = np.array([result.timeline.horizon])
    real = observed_incidences(held_out.y, horizon, held_out.weights)[0, 0]
    naive = 1 - kaplan_meier(held_out.y.of_cause(0), held_out.weights).survival(horizon)[0]
    return (
        f"By {time_text(horizon[0], result.time_unit)}, the risk of {events.interest} is {real:.1%}. Kaplan-Meier with "
        f"{events.competing} as censoring would give {naive:.1%}, as if those subjects could still have it."
    )


def _predicted(held_out: HeldOut, members: Flags, times: Floats) -> Floats:
    """The members' mean, as (causes, times). Like what is observed, it starts when the first subject enters."""
    curves = held_out.predicted.curves[members]
    assert curves.incidences is not None
    incidences = from_first_time(curves.incidences) if held_out.y.origin else curves.incidences
    weights = None if held_out.weights is None else held_out.weights[members]
    mean = np.ma.filled(np.ma.average(np.ma.masked_invalid(incidences), axis=0, weights=weights), np.nan)
    return np.array([np.interp(times, curves.times, own) for own in mean])
