"""The page about one subject."""

import itertools
import numbers

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.explain.subject import GRADES, SubjectExplanation
from survtrack.report.blocks import Headline, Section, Table
from survtrack.report.figures import COLOURS, GREY, add_legend, new_figure, picture, time_label
from survtrack.report.held_out import HeldOut
from survtrack.report.importances import height_for, shortened
from survtrack.report.incidence import draw_stack, from_first_time, observed_incidences
from survtrack.report.shap_figures import draw_force, draw_over_time, draw_waterfall
from survtrack.report.wording import CAUTION, counted, number, signed, time_text, what_is_explained
from survtrack.study.results.events import Events
from survtrack.study.results.reading import StudyResult

_MOST_DRIVERS = 10
_LONGEST_LABEL = 32
_LONGEST_VALUE = 16


def subject_sections(found: SubjectExplanation, held_out: HeldOut, times: Floats, result: StudyResult) -> list[Section]:
    events = result.events
    unit = result.time_unit
    times = times[times > found.times[0]]
    low, high = (number(cut) for cut in found.cut_offs)
    for_which = f" for {events.interest}" if events.causes else ""
    grade = Headline(f"Risk grade{for_which}: {found.grade}.")
    ranking = (
        f"The risk score is {number(found.risk)}, above that of {found.percentile:.0%} of the study's subjects. "
        f"Their scores are cut into thirds: low is below {low}, and high is above {high}. The score is for ranking, "
        "and is not a probability."
    )
    chances = _chances(found, times, events, unit)
    if events.causes:
        opening = [_each_event(found, chances, events, unit), Section("Risk", [grade, ranking])]
    else:
        opening = [Section("Risk", [_chance_of_event(found, unit), chances, grade, ranking])]
    drivers = [_drivers(found, events, unit)] if len(found.shares) else []
    return [*opening, _curve(found, held_out, result), *drivers]


def _chance_of_event(found: SubjectExplanation, unit: str | None) -> Headline:
    by_when = time_text(found.times[-1], unit) + _if_event_free(found, unit)
    return Headline(f"By {by_when}, the chance of the event is {_percent(found.incidences[0, -1])}.")


def _each_event(found: SubjectExplanation, chances: Table, events: Events, unit: str | None) -> Section:
    last = found.incidences[:, -1]
    each = ", ".join(f"{_percent(chance)} for {name}" for name, chance in zip(events.names, last, strict=True))
    headline = (
        f"By {time_text(found.times[-1], unit)}{_if_event_free(found, unit)}, the chance is {each}, and "
        f"{_percent(1 - last.sum())} of staying event-free."
    )
    figure = new_figure(2.8)
    axes = figure.add_subplot(ylabel="Chance")
    draw_stack(axes, found.times, found.incidences, events, unit)
    add_legend(axes)
    stack = picture(figure, "The predicted chance of each first event. At any time the bands add up to 100%.")
    return Section("The chance of each event", [Headline(headline), chances, stack])


def _chances(found: SubjectExplanation, times: Floats, events: Events, unit: str | None) -> Table:
    places = np.searchsorted(found.times, times)
    own = found.incidences[:, places]
    cohort = _observed(found.training, found.times)[:, places]
    at = [time_text(time, unit) for time in times]
    sources = f"{_if_event_free(found, unit)}: predicted for this subject, and observed in the training cohort."
    if not events.causes:
        risks = pd.DataFrame({"This subject": own[0], "Cohort": cohort[0]}, at).map(_percent)
        return Table(f"The chance of the event{sources}", risks.reset_index(names="By"))
    rows = [
        (name, time, _percent(own[k, j]), _percent(cohort[k, j]))
        for (k, name), (j, time) in itertools.product(enumerate(events.names), enumerate(at))
    ]
    table = pd.DataFrame(rows, columns=["Event", "By", "This subject", "Cohort"])
    return Table(f"The chance of each event{sources}", table, 2)


def _curve(found: SubjectExplanation, held_out: HeldOut, result: StudyResult) -> Section:
    events = result.events
    times = found.times

    def shown(incidences: Floats) -> Floats:
        return incidences[0] if events.causes else 1 - incidences[0]

    figure = new_figure(2.8)
    axes = figure.add_subplot(xlabel=time_label(result.time_unit))
    axes.plot(times, shown(found.incidences), color="black", linewidth=2.2, label="This subject, predicted", zorder=3)
    axes.plot(times, shown(_observed(found.training, times)), "--", color=GREY, label="Cohort, observed")
    # A model's own training rows would show its grades further apart than they are.
    for third in np.unique(held_out.thirds):
        members = held_out.thirds == third
        weights = None if held_out.weights is None else held_out.weights[members]
        observed = shown(_observed(held_out.y[members], times, weights))
        label = f"{GRADES[third].capitalize()} risk, observed"
        axes.plot(times, observed, color=COLOURS[third], linewidth=1, label=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(axes)
    caption = (
        "The cohort is the training subjects. The grades are the study's held-out subjects, in thirds of predicted "
        "risk."
    )
    if result.manifest.cohort.may_hide_competing:
        caption += " Every other way of leaving the study counts as censoring."
    if events.causes:
        axes.set(ylabel=f"Risk{events.of}", ylim=(0, None))
        return Section(f"The risk{events.of} over time", [picture(figure, caption)])
    axes.set(ylabel="Chance of being event-free", ylim=(0, 1.02))
    return Section("Survival curve", [picture(figure, caption)])


def _observed(y: Outcome, times: Floats, weights: Floats | None = None) -> Floats:
    incidences = observed_incidences(y, times, weights)
    return from_first_time(incidences) if times[0] else incidences


def _if_event_free(found: SubjectExplanation, unit: str | None) -> str:
    return f", if event-free at {time_text(found.times[0], unit)}" if found.times[0] else ""


def _percent(chance: float) -> str:
    """A small chance is not rounded to none, nor a large one to certainty."""
    if np.isnan(chance):
        return "-"
    if 0 < chance < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= chance < 1 else f"{chance:z.0%}"


def _drivers(found: SubjectExplanation, events: Events, unit: str | None) -> Section:
    shares = found.shares.iloc[:_MOST_DRIVERS]
    rest = found.shares.iloc[_MOST_DRIVERS:]
    shares = shares.rename(lambda name: _with_value(name, found.values[name]) if name in found.values else name)
    if len(rest):
        shares[counted(len(rest), "other column")] = rest.sum()
    waterfall = new_figure(height_for(len(shares)))
    force = new_figure(1.8)
    over_time = new_figure(2.7)
    draw_waterfall(waterfall.add_subplot(), shares, found.average_risk)
    draw_force(force.add_subplot(), shares, found.average_risk)
    chance = events.interest if events.causes else "being event-free"
    draw_over_time(over_time.add_subplot(ylabel=f"Change in chance of {chance}"), found.over_time, unit)
    pictures = [
        picture(waterfall, "SHAP values: the steps from the training subjects' average risk score to this subject's."),
        picture(force, "The same values as forces. Orange raises the risk, and blue lowers it."),
        picture(over_time, "SurvSHAP(t): how far each column moves this subject's curve from the average one."),
    ]
    return Section("What drives it", [CAUTION, *what_is_explained(events), _values(found), *pictures])


def _values(found: SubjectExplanation) -> Table:
    """With the names in full, which the figures must shorten."""
    shares = found.shares.iloc[:_MOST_DRIVERS]
    size = shares.abs().max()
    rows = [
        (name, _value(found.values[name]) if name in found.values else "", signed(share, size))
        for name, share in shares.items()
    ]
    caption = "The columns that move this subject's risk score most, from that of the average training subject."
    return Table(caption, pd.DataFrame(rows, columns=["Column", "Value", "Change in risk score"]), 2)


def _with_value(name: str, value: object) -> str:
    """Short enough for a figure's label. No number is long enough to be shortened."""
    text = shortened(_value(value), _LONGEST_VALUE)
    return f"{shortened(name, _LONGEST_LABEL - len(text) - len(' = '))} = {text}"


def _value(value: object) -> str:
    if pd.isna(value):
        return "missing, imputed"
    return f"{value:.6g}" if isinstance(value, numbers.Real) and not isinstance(value, bool) else str(value)
