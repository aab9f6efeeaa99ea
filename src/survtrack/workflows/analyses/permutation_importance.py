"""How far each model's held-out C falls when a column is shuffled."""

from collections.abc import Iterable

import pandas as pd
from pydantic import PositiveInt

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.splits import Split
from survtrack.explain.permutation import permutation_importance
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished
from survtrack.workflows.explained_models import ModelOptions
from survtrack.workflows.explained_models import check as check

_MOST_COLUMNS_UNASKED, _MOST_VALUES_UNASKED = 40, 50_000


class Options(ModelOptions):
    shuffles: PositiveInt = 10


def by_default(plan: Plan) -> bool:
    """Where it takes seconds at most, and `explanations` does not show it already."""
    rows, columns = plan.cohort.features.shape
    is_small = 1 < columns <= _MOST_COLUMNS_UNASKED and rows * columns * plan.config.repeats <= _MOST_VALUES_UNASKED
    return is_small and not plan.config.analyses.get("explanations")


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    plan = finished.plan
    is_asked = "permutation_importance" in plan.config.analyses
    # Every fold's model is fitted again.
    affordable = {candidate.label for candidate in plan.candidates if is_asked or not candidate.is_slow}
    tables = [
        held_out_falls(plan, label, finished.fold_models(label), options.shuffles)
        for label in options.labels(finished)
        if label in affordable
    ]
    return {"permutation_importance": pd.concat(tables, ignore_index=True)} if tables else {}


def held_out_falls(plan: Plan, label: str, fits: Iterable[tuple[Split, Pipeline]], shuffles: int) -> pd.DataFrame:
    """A column that one fold's model does not use counts as 0 there. A fold with no comparable pair is left out."""
    cohort, falls = plan.cohort, {}
    for split, model in fits:
        try:
            falls[split.repeat, split.fold] = permutation_importance(
                model, cohort.features.iloc[split.test], cohort.outcome[split.test], shuffles, plan.config.seed
            )
        except UndefinedScoreError:
            continue
    if not falls:
        return pd.DataFrame(columns=["model", "repeat", "fold", "feature", "shuffle", "importance"])
    wide = pd.concat(falls, axis=1, names=["repeat", "fold"]).fillna(0.0).rename_axis("feature")
    table = wide.melt(value_name="importance", ignore_index=False).reset_index().assign(model=label)
    return table[["model", "repeat", "fold", "feature", "shuffle", "importance"]]
