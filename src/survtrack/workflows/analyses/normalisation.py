"""Tells the user when counts were recognised and transformed."""

import pandas as pd

from survtrack.core.settings import Settings
from survtrack.prepare.preparer import FEWEST_UNNAMED_GENES
from survtrack.study.plan import Plan
from survtrack.workflows.analysis import Finished


class Options(Settings):
    """It has none."""


def by_default(plan: Plan) -> bool:
    return bool(plan.cohort.omics) or plan.cohort.features.shape[1] >= FEWEST_UNNAMED_GENES


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    cohort = finished.plan.cohort
    pipelines = [candidate.pipeline for candidate in finished.plan.candidates if candidate.name != "km"]
    for pipeline in [pipeline for pipeline in pipelines if pipeline.preparer.columns != "clinical"][:1]:
        preparer = pipeline.new_preparer().set_params(imputer="median").fit(cohort.features)
        if (counts := preparer.log_counts_) is not None:
            how = "become log2(value + 0.5)" if counts.reference is None else "are filtered and become TMM log2 CPM"
            advice = "" if cohort.omics else " If some are clinical, give the genes apart, with --omics."
            finished.notes.append(
                f"{len(counts.kept):,} columns hold counts or other unlogged abundances. In each fold they {how}; "
                f"on all rows, {counts.kept.sum():,} are kept.{advice}"
            )
    return {}
