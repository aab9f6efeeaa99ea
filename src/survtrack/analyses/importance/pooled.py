"""A model's held-out importances, pooled by block."""

import math
from collections.abc import Sequence

import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.blocks import CLINICAL, UNNAMED
from survtrack.core.splits import Split
from survtrack.core.tables import TableSpec
from survtrack.explain.by_block import block_importances
from survtrack.report.blocks import Picture
from survtrack.report.figures import new_axes, picture
from survtrack.report.importances import METHODS, draw_bars, height_for
from survtrack.study.design.plan import Plan

BLOCK_IMPORTANCES = TableSpec("block_importances", ["model", "block", "permutation", "shap"], per_subject=False)


def pooled_importances(plan: Plan, fits: Sequence[tuple[Split, Pipeline]], shuffles: int, rows: int) -> pd.DataFrame:
    """Means over the folds, with `rows` subjects in all for SHAP. A block that a fold's model ignores is 0 there."""
    cohort = plan.cohort
    table = cohort.features
    names = [*([CLINICAL] if cohort.has_clinical else []), *(cohort.blocks or [UNNAMED])]
    each = math.ceil(rows / len(fits))
    folds = []
    for split, model in fits:
        held_out = table.iloc[split.test], cohort.outcome[split.test]
        found = block_importances(model, *held_out, table.iloc[split.train], shuffles, each, plan.config.seed)
        folds.append(found.reindex(names, fill_value=0.0))
    return pd.concat(folds).groupby(level=0, sort=False).mean().reset_index()


def pooled_picture(model: str, table: pd.DataFrame) -> Picture:
    figure, panels = new_axes(2, height_for(len(table)) + 0.2)
    labels = {"permutation": "Fall in held-out C", "shap": "Change in risk score"}
    for axes, (method, label) in zip(panels, labels.items(), strict=True):
        draw_bars(axes, table.set_index("block")[method].fillna(0.0))
        axes.set(title=METHODS[method], xlabel=label)
    caption = (
        f"{model}: how much it leans on each block, with a block's columns taken together. Blocks that carry the same "
        "signal share the credit, and one that few subjects have counts for less."
    )
    return picture(figure, caption)
