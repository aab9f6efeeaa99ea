"""Tells the user when counts were recognised and transformed."""

import pandas as pd

from survtrack.core.settings import Settings
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished


class Options(Settings):
    """It has none."""


def by_default(plan: Plan) -> bool:
    return plan.log_counts is not None


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    if counts := finished.plan.log_counts:
        how = "become log2(value + 0.5)" if counts.reference is None else "are filtered and become TMM log2 CPM"
        advice = "" if finished.plan.cohort.omics else " If some are clinical, give the genes apart, with --omics."
        finished.notes.append(
            f"{len(counts.kept):,} columns hold counts or other unlogged abundances. In each fold they {how}; "
            f"on all rows, {counts.kept.sum():,} are kept.{advice}"
        )
    return {}
