"""Tells the user when counts were recognised and transformed."""

from typing import ClassVar

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.tables import Tables
from survtrack.study.design.plan import Plan


class Normalisation(Analysis):
    name: ClassVar[str] = "normalisation"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return plan.log_counts is not None

    def run(self, study: ComparedStudy) -> Tables:
        if counts := study.plan.log_counts:
            how = "become log2(value + 0.5)" if counts.reference is None else "are filtered and become TMM log2 CPM"
            advice = "" if study.plan.cohort.omics else " If some are clinical, give the genes apart, with --omics."
            study.notes.append(
                f"{len(counts.kept):,} columns hold counts or other unlogged abundances. In each fold they {how}; "
                f"on all rows, {counts.kept.sum():,} are kept.{advice}"
            )
        return {}
