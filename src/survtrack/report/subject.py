"""The page about one subject."""

import numbers

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.explain.subject import GRADES, SubjectExplanation
from survtrack.report.blocks import Block, Headline, Section, Table
from survtrack.report.figures import COLOURS, GREY, new_figure, picture, time_label
from survtrack.report.held_out import HeldOut
from survtrack.report.importances import height_for
from survtrack.report.shap_figures import draw_force, draw_over_time, draw_waterfall
from survtrack.report.wording import CAUTION, counted, number, time_text
from survtrack.stats.npmle import marginal_curve

_MOST_DRIVERS = 10


def subject_sections(found: SubjectExplanation, held_out: HeldOut, times: Floats, unit: str | None) -> list[Section]:
    low, high = (number(cut) for cut in found.cut_offs)
    chances = found.curves.loc[times, ["subject", "cohort"]].map(lambda chance: f"{chance:.0%}")
    chances = chances.rename(
        index=lambda time: time_text(time, unit), columns={"subject": "This subject", "cohort": "Cohort"}
    )
    grade: list[Block] = [
        Headline(f"Risk grade: {found.grade}."),
        f"The predicted risk is {number(found.risk)}, above that of {found.percentile:.0%} of the training subjects. "
        f"Their risks are cut into thirds: low is below {low}, and high is above {high}. Risk is a score for ranking, "
        "not a probability.",
        Table(
            "The chance of being event-free: predicted for this subject, and observed in the training cohort.",
            chances.reset_index(names="Event-free at"),
        ),
    ]
    return [
        Section("Risk", grade),
        _curve(found, held_out, unit),
        *([_drivers(found, unit)] if len(found.shares) else []),
    ]


def _curve(found: SubjectExplanation, held_out: HeldOut, unit: str | None) -> Section:
    figure = new_figure(3.4)
    axes = figure.add_subplot(xlabel=time_label(unit), ylabel="Event-free", ylim=(0, 1.02))
    axes.plot(found.curves["subject"], color="black", linewidth=2.2, label="This subject, predicted", zorder=3)
    axes.plot(found.curves["cohort"], "--", color=GREY, label="Cohort, observed")
    # A model's own training rows would show its grades further apart than they are.
    for third in np.unique(held_out.thirds):
        members = held_out.thirds == third
        weights = None if held_out.weights is None else held_out.weights[members]
        observed = marginal_curve(held_out.y[members], weights).survival(found.curves.index)
        label = f"{GRADES[third].capitalize()} risk, observed"
        axes.plot(found.curves.index, observed, color=COLOURS[third], linewidth=1, label=label)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8.5)
    caption = (
        "The cohort is the training subjects. The grades are the study's held-out subjects, in thirds of predicted "
        "risk. Every other way of leaving the study counts as censoring."
    )
    return Section("Survival curve", [picture(figure, caption)])


def _drivers(found: SubjectExplanation, unit: str | None) -> Section:
    shares = found.shares.iloc[:_MOST_DRIVERS]
    rest = found.shares.iloc[_MOST_DRIVERS:]
    shares = shares.rename(lambda name: f"{name} = {_value(found.values[name])}" if name in found.values else name)
    if len(rest):
        shares[counted(len(rest), "other column")] = rest.sum()
    waterfall = new_figure(height_for(len(shares)) + 0.6)
    force = new_figure(1.8)
    over_time = new_figure(3.0)
    draw_waterfall(waterfall.add_subplot(), shares, found.average_risk)
    draw_force(force.add_subplot(), shares, found.average_risk)
    draw_over_time(over_time.add_subplot(ylabel="Change in chance of being event-free"), found.over_time, unit)
    pictures = [
        picture(waterfall, "SHAP values: the steps from the training subjects' average risk to this subject's."),
        picture(force, "The same values as forces. Orange raises the risk, and blue lowers it."),
        picture(over_time, "SurvSHAP(t): how far each column moves this subject's curve from the average one."),
    ]
    return Section("What drives it", [CAUTION, *pictures])


def _value(value: object) -> str:
    if pd.isna(value):
        return "missing"
    return f"{value:.6g}" if isinstance(value, numbers.Real) and not isinstance(value, bool) else str(value)
