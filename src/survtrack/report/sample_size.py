"""Whether a study had enough subjects, and how long they were followed."""

from dataclasses import dataclass

import pandas as pd

from survtrack.models.equation.equation import INTERCEPT
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import counted, number, time_text
from survtrack.stats import sample_size
from survtrack.study.results.published import EQUATION
from survtrack.study.results.reading import StudyResult

# The formula that turns C into R-squared was fitted below this.
_HIGHEST_C = 0.9


@dataclass(frozen=True)
class Needed:
    """`subjects` has the number that each criterion asks for.

    `counting` says what the parameters are, and `basis` what strength of model is assumed.
    """

    parameters: int
    counting: str
    basis: str
    subjects: dict[str, int]


def needed_subjects(result: StudyResult) -> Needed | None:
    cohort = result.manifest.cohort
    parameters, counting = _parameters(result)
    if not parameters:
        return None
    event_share = cohort.events / cohort.rows
    r_squared, basis = _strength(result, event_share)
    subjects = {
        "Overfitting shrinks effects by 10% at most": sample_size.for_shrinkage(parameters, r_squared),
        "R-squared is overstated by 0.05 at most": sample_size.for_optimism(parameters, r_squared, event_share),
    }
    if cohort.mean_time_at_risk:
        time = result.timeline.reported_times[-1]
        needed = sample_size.for_overall_risk(event_share, cohort.mean_time_at_risk, time)
        subjects["The overall risk at the horizon is known within 0.05"] = needed
    return Needed(parameters, counting, basis, subjects)


def sample_size_section(result: StudyResult) -> Section | None:
    cohort = result.manifest.cohort
    blocks: list[Block] = []
    if cohort.median_follow_up is not None:
        median = time_text(cohort.median_follow_up, result.time_unit)
        blocks.append(f"Median follow-up, by reverse Kaplan-Meier: {median}.")
    if needed := needed_subjects(result):
        rows = [
            (aim, f"{count:,}", "yes" if cohort.subjects >= count else "no") for aim, count in needed.subjects.items()
        ]
        caption = (
            f"Riley's criteria for an unpenalised regression on {counted(needed.parameters, 'candidate parameter')}, "
            f"given {needed.basis}. The study has {cohort.subjects:,} subjects. {needed.counting}"
        )
        blocks.append(Table(caption, pd.DataFrame(rows, columns=["Criterion", "Subjects needed", "Met"])))
    return Section("Follow-up and sample size", blocks) if blocks else None


def _parameters(result: StudyResult) -> tuple[int, str]:
    """A model that selects has had every column as a candidate, so only a specified one may count fewer."""
    cohort = result.manifest.cohort
    of_columns = cohort.parameters or cohort.features
    equations = result.table(EQUATION)
    if equations is not None and result.chosen in set(equations["model"]):
        terms = set(equations.loc[equations["model"] == result.chosen, "term"]) - {INTERCEPT}
        is_specified = {"formula", "features"} & result.manifest.models[str(result.chosen)].fixed.keys()
        if is_specified or len(terms) > of_columns:
            return len(
                terms
            ), f"The parameters are the terms of {result.chosen}. Any that you tried and dropped add to them."
    counting = (
        "Each number counts as one parameter, as does each level of a category but the first. Splines, interactions "
        "and machine learning need more."
    )
    return of_columns, counting


def _strength(result: StudyResult, event_share: float) -> tuple[float, str]:
    """A C that may be chance would ask for endless subjects."""
    greatest = sample_size.greatest_r_squared(event_share)
    summary = result.summary
    own = summary[(summary["model"] == result.chosen) & (summary["metric"] == "c_index") & (summary["low"] > 0.5)]
    if own.empty:
        return sample_size.USUAL_SHARE * greatest, "the usual assumption of 15% of the greatest possible R-squared"
    c_index = min(own["mean"].iloc[0], _HIGHEST_C)
    r_squared = min(sample_size.r_squared_from_c(c_index, event_share), sample_size.SHRINKAGE * greatest)
    return r_squared, f"a Cox-Snell R-squared of {number(r_squared)}, from the held-out C of {result.chosen}"
