"""Which rows an analysis is of, where a subject has one for each landmark."""

from dataclasses import replace

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.visits.ratios import has_changing_values
from survtrack.study.design.plan import Plan

# These describe the cohort. On landmark rows they would count a subject, and an event, several times.
_OF_SUBJECTS = {"cohort_table", "normalisation", "hazard_ratios", "groups", "distributions"}


def runs_unasked(kind: type[Analysis], plan: Plan) -> bool:
    """Where values change, the time-varying model gives the hazard ratios."""
    if kind.name == "permutation_importance" and plan.cohort.landmarks is not None:
        # Its C is of all landmarks together.
        return False
    is_replaced = kind.name == "hazard_ratios" and has_changing_values(plan)
    return not is_replaced and kind.is_default(plan_for(kind.name, plan))


def plan_for(name: str, plan: Plan) -> Plan:
    is_of_subjects = name in _OF_SUBJECTS and plan.cohort.landmarks is not None
    return replace(plan, cohort=plan.cohort.at_baseline) if is_of_subjects else plan


def study_for(name: str, study: ComparedStudy) -> ComparedStudy:
    return replace(study, plan=plan_for(name, study.plan))
