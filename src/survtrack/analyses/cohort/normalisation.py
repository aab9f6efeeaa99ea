"""Tells the user when counts were recognised and transformed, and what each block's filters leave."""

from typing import ClassVar

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.blocks import in_block
from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.core.tables import Tables
from survtrack.study.design.plan import Plan


class Normalisation(Analysis):
    """Notes which columns were taken for counts and transformed, and how many of each block pass its filters.

    It runs unasked where there are counts or named blocks of omics. It only reports: turning it off changes no model.
    """

    name: ClassVar[str] = "normalisation"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return plan.log_counts is not None or bool(plan.cohort.blocks)

    def run(self, study: ComparedStudy) -> Tables:
        for block, counts in (study.plan.log_counts or {}).items():
            how = "become log2(value + 0.5)" if counts.reference is None else "are filtered and become TMM log2 CPM"
            advice = "" if study.plan.cohort.omics else " If some are clinical, give the genes apart, with --omics."
            study.notes.append(
                f"{len(counts.kept):,} columns{in_block(block)} hold counts or other unlogged abundances. "
                f"In each fold they {how}; on all rows, {counts.kept.sum():,} are kept.{advice}"
            )
        study.notes.extend(_filter_notes(study.plan))
        return {}


def _filter_notes(plan: Plan) -> list[str]:
    cohort = plan.cohort
    preparers = [own.pipeline.new_preparer() for own in plan.candidates if own.name != "km"]
    # A model that names its columns does not read the whole blocks.
    preparer = next((own for own in preparers if own.columns in ("all", "omics") and not own.only), None)
    if not (cohort.blocks and preparer):
        return []
    preparer.set_params(columns="omics").fit(cohort.features, groups=cohort.groups)
    kept = {block: int(own.sum()) for block, own in preparer.numeric_blocks().items()}
    thinned = [
        f"{block} {kept.get(block, 0):,} of {len(columns):,}"
        for block, columns in cohort.blocks.items()
        if block not in preparer.normalisers_ and kept.get(block, 0) < len(columns)
    ]
    rule = f"A column is left out unless {FEWEST_SUBJECTS} subjects or more differ from the rest in it."
    return [f"{rule} On all rows, that keeps: {', '.join(thinned)}."] if thinned else []
