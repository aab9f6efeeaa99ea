"""Hazard ratios for the markers' current values, from the time-varying Cox model."""

from typing import ClassVar

import numpy as np
import pandas as pd

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.cohort.ratios import (
    MOST_COLUMNS_UNASKED,
    has_too_few_events,
    ratio_table,
    sets_few_apart,
)
from survtrack.analyses.cohort.ratios_section import ratio_cells
from survtrack.cohort.visits.periods import as_periods
from survtrack.core.errors import InputError
from survtrack.core.splits import group_codes
from survtrack.core.tables import Tables, TableSpec
from survtrack.core.training import relative
from survtrack.models.cox.time_varying import fit_time_varying
from survtrack.prepare.preparer import Preparer
from survtrack.report.blocks import Section, Table
from survtrack.stats.imputation import Pooled
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

TIME_VARYING_RATIOS = TableSpec(
    "time_varying_ratios",
    ["column", "term", "reference", "coefficient", "standard_error", "per", "hazard_ratio", "low", "high", "p"],
    per_subject=False,
)


class TimeVaryingRatios(Analysis):
    """Hazard ratios for current values, from a time-varying Cox model with errors clustered by subject.

    It runs unasked where there are visits or start-stop rows, and up to 40 clinical columns.
    """

    name: ClassVar[str] = "time_varying_ratios"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True

    @classmethod
    def refusal(cls, plan: Plan) -> str | None:
        return "events that are known only between visits" if plan.cohort.outcome.has_intervals else None

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        subjects = plan.cohort.at_baseline
        return has_changing_values(plan) and subjects.features.shape[1] - len(subjects.omics) <= MOST_COLUMNS_UNASKED

    def check(self, plan: Plan) -> None:
        if not has_changing_values(plan):
            raise InputError(f"The analysis {self.name} needs visits or start-stop rows. Use hazard_ratios.")

    def run(self, study: ComparedStudy) -> Tables:
        rows = as_periods(study.plan.cohort)
        clinical = rows.features.drop(columns=list(rows.omics))
        preparer = Preparer().fit(clinical, groups=rows.groups)
        features = preparer.transform(clinical)
        y = rows.outcome.of_cause(0)
        if has_too_few_events(features, y.event, study.notes):
            return {}
        clusters = group_codes(len(rows), rows.groups)
        fit = fit_time_varying(features.values, y, clusters, relative(rows.weights))
        scales = np.ones(len(features.names)) if features.scales is None else features.scales
        coefficient = np.where(fit.is_stabilised, np.nan, fit.coefficients / scales)
        error = np.where(fit.is_stabilised, np.nan, fit.clustered_errors / scales)
        estimates = Pooled(coefficient, error, np.full(len(error), np.inf))
        references = {name: category.levels[0] for name, category in preparer.categories_.items()}
        table = pd.DataFrame(
            {
                "column": features.sources,
                "term": features.names,
                "reference": [references.get(source) for source in features.sources],
                "coefficient": coefficient,
                "standard_error": error,
            }
        ).join(ratio_table(estimates, scales, fit.is_stabilised))
        return {TIME_VARYING_RATIOS: table[~sets_few_apart(features, clusters)]}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        ratios = result.table(TIME_VARYING_RATIOS)
        if ratios is None:
            return None
        kind = f", cause-specific for {result.events.interest}," if result.events.causes else ""
        caption = (
            f"One unpenalised Cox model{kind} on start-stop rows, in which each value holds until the next is "
            "measured. Errors are clustered by subject, or by group if there are groups. Each ratio is adjusted for "
            "the other columns, and is an association, not a causal effect. Any value that was not yet measured took "
            "the median. Proportional hazards are assumed, and not checked."
        )
        table = pd.DataFrame([ratio_cells(row) for row in ratios.itertuples()])
        return Section("Hazard ratios for current values", [Table(caption, table, 2)])


def has_changing_values(plan: Plan) -> bool:
    return plan.cohort.landmarks is not None or plan.cohort.has_periods
