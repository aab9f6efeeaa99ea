"""LIME's weights for held-out subjects, averaged into a ranking of the columns."""

import math
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.core.tables import Tables, TableSpec
from survtrack.report.blocks import Block, Section
from survtrack.report.figures import new_figure, picture
from survtrack.report.importances import draw_bars, height_for
from survtrack.report.wording import what_is_explained
from survtrack.study.results.reading import StudyResult

LIME = TableSpec("lime", ["model", "feature", "importance", "subjects", "r2"], per_subject=False)


class Lime(ModelAnalysis):
    """Ranks columns by their mean absolute LIME weight in held-out subjects. By default it is of the chosen model."""

    name: ClassVar[str] = "lime"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    subjects: PositiveInt = Field(50, description="how many held-out subjects are explained")
    samples: int = Field(1000, ge=100, description="how many altered copies of a subject each local fit uses")

    def run(self, study: ComparedStudy) -> Tables:
        tables = [_ranking(study, label, self) for label in self.labels(study)]
        return {LIME: pd.concat(tables, ignore_index=True)} if tables else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        table = result.table(LIME)
        if table is None or table.empty:
            return None
        blocks: list[Block] = [*what_is_explained(result.events)]
        for model, rows in table.groupby("model", sort=False):
            figure = new_figure(height_for(len(rows)))
            axes = figure.add_subplot(title=model, xlabel="Mean absolute LIME weight, in units of the model's risk")
            draw_bars(axes, rows.set_index("feature")["importance"])
            caption = (
                f"How far a subject's own value moves its risk, over {rows['subjects'].iloc[0]} held-out subjects. "
                f"The local fits explain {rows['r2'].iloc[0]:.0%} of the variance around a subject; the rest "
                "comes from the values drawn in its place, and from interactions."
            )
            blocks.append(picture(figure, caption))
        return Section("LIME", blocks)


def _ranking(study: ComparedStudy, label: str, options: Lime) -> pd.DataFrame:
    """Each subject is explained by the model of its own fold. A column that a fold does not use counts as 0."""
    from survtrack.explain.lime import lime

    plan = study.plan
    parts = []
    r2 = []
    table = plan.cohort.features
    rng = np.random.default_rng(plan.config.seed)
    for split, model in study.fold_models(label):
        rows = rng.permutation(split.test)[: math.ceil(options.subjects / len(plan.splits))]
        weights = lime(model, table.iloc[rows], table.iloc[split.train], options.samples, plan.config.seed)
        parts.append(weights)
        r2 += weights.attrs["r2"]
    importance = pd.concat(parts).fillna(0.0).abs().mean().sort_values(ascending=False, kind="stable")
    ranking = {"feature": importance.index.astype(str), "importance": importance.to_numpy(float)}
    return pd.DataFrame({"model": label, **ranking, "subjects": len(r2), "r2": np.mean(r2)})
