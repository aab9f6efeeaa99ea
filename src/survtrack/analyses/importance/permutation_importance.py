"""How far each model's held-out C falls when a column is shuffled."""

from collections.abc import Iterable
from typing import ClassVar

import pandas as pd
from pydantic import Field, PositiveInt

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.splits import Split
from survtrack.core.tables import Tables, TableSpec
from survtrack.explain.permutation import permutation_importance
from survtrack.report.blocks import Section
from survtrack.report.figures import new_axes, picture
from survtrack.report.importances import draw_shuffles, height_for
from survtrack.report.wording import what_is_explained
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

PERMUTATION_IMPORTANCE = TableSpec(
    "permutation_importance", ["model", "repeat", "fold", "feature", "shuffle", "importance"], per_subject=False
)

_MOST_COLUMNS_UNASKED = 40
_MOST_VALUES_UNASKED = 50_000


class PermutationImportance(ModelAnalysis):
    """How far held-out C falls when each column is shuffled.

    By default it is of the chosen model. It runs unasked on a small table, if that model is quick to fit.
    """

    name: ClassVar[str] = "permutation_importance"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    shuffles: PositiveInt = Field(10, description="how many times each column is shuffled in each split")

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        """Where it takes seconds at most, and `explanations` does not show it already."""
        rows, columns = plan.cohort.features.shape
        is_small = 1 < columns <= _MOST_COLUMNS_UNASKED and rows * columns * plan.config.repeats <= _MOST_VALUES_UNASKED
        return is_small and not plan.config.analyses.get("explanations")

    def run(self, study: ComparedStudy) -> Tables:
        plan = study.plan
        is_asked = "permutation_importance" in plan.config.analyses
        # Every fold's model is fitted again.
        affordable = {candidate.label for candidate in plan.candidates if is_asked or not candidate.is_slow}
        tables = [
            held_out_falls(plan, label, study.fold_models(label), self.shuffles)
            for label in self.labels(study)
            if label in affordable
        ]
        return {PERMUTATION_IMPORTANCE: pd.concat(tables, ignore_index=True)} if tables else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        table = result.table(PERMUTATION_IMPORTANCE)
        if table is None or table.empty:
            return None
        models = table.groupby("model", sort=False)
        figure, panels = new_axes(len(models), height_for(models["feature"].nunique().max()))
        for axes, (model, falls) in zip(panels, models, strict=True):
            axes.set_title(str(model))
            draw_shuffles(axes, falls)
        caption = (
            "How far Harrell C falls on held-out rows when one column is shuffled among them. Dots are means over "
            "folds and shuffles, boxes the middle half, and lines the middle 90%. Correlated columns cover for each "
            "other, so each can look less important than it is."
        )
        return Section("Permutation importance", [*what_is_explained(result.events), picture(figure, caption)])


def held_out_falls(plan: Plan, label: str, fits: Iterable[tuple[Split, Pipeline]], shuffles: int) -> pd.DataFrame:
    """A column that one fold's model does not use counts as 0 there. A fold with no comparable pair is left out."""
    cohort = plan.cohort
    falls = {}
    for split, model in fits:
        try:
            falls[split.repeat, split.fold] = permutation_importance(
                model, cohort.features.iloc[split.test], cohort.outcome[split.test], shuffles, plan.config.seed
            )
        except UndefinedScoreError:
            continue
    if not falls:
        return pd.DataFrame(columns=PERMUTATION_IMPORTANCE.columns)
    wide = pd.concat(falls, axis=1, names=["repeat", "fold"]).fillna(0.0).rename_axis("feature")
    table = wide.melt(value_name="importance", ignore_index=False).reset_index().assign(model=label)
    return PERMUTATION_IMPORTANCE.checked(table)
