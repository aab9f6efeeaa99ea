"""The signature models side by side, the signature itself, and its risk groups."""

from collections.abc import Sequence

import pandas as pd

from survtrack.analyses.genes.signature.formula_blocks import formula_blocks
from survtrack.analyses.genes.signature.tables import RISK_GROUPS, SIGNATURE, SIGNATURE_MODELS
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import new_panels, picture
from survtrack.report.group_curves import draw_group_curves, log_rank_label, panel_height
from survtrack.report.wording import number
from survtrack.study.results.reading import StudyResult


def signature_section(result: StudyResult) -> Section | None:
    models = result.table(SIGNATURE_MODELS)
    curves = result.table(RISK_GROUPS)
    if models is None:
        return None
    blocks: list[Block] = [_side_by_side(models)]
    if (formula := result.table(SIGNATURE.formula)) is not None:
        blocks += formula_blocks(result, SIGNATURE, f"{formula['model'].iloc[0]}, tuned and fitted on all subjects,")
    if curves is not None:
        blocks.append(_risk_groups(curves, result.time_unit, result.events.causes))
    return Section("Signature", blocks)


def _penalty(l1_ratio: float) -> str:
    return "None" if pd.isna(l1_ratio) else {0.0: "Ridge", 1.0: "Lasso"}.get(l1_ratio, f"Elastic net, {l1_ratio:g}")


def _side_by_side(models: pd.DataFrame) -> Table:
    models = models.sort_values("l1_ratio", ascending=False, kind="stable")

    def with_spread(name: str, digits: int) -> list[str]:
        pairs = zip(models[name], models[f"{name}_sd"], strict=True)
        return [
            f"{mean:,.{digits}f}" + (f" ({sd:,.{digits}f})" if pd.notna(sd) else "") if pd.notna(mean) else "-"
            for mean, sd in pairs
        ]

    penalties = models["l1_ratio"].map(_penalty)
    table = {
        "Penalty": penalties.mask(penalties.duplicated(), ""),
        "Model": models["model"],
        "Harrell C": with_spread("c_index", 3),
        "IBS": with_spread("ibs", 3),
        "Genes": with_spread("genes", 1),
        "No gene kept": models["empty_share"].map("{:.0%}".format),
        "Jaccard": models["jaccard"].map(lambda value: number(value, 1)),
    }
    caption = (
        "Means over the splits, with standard deviations. A split in which no gene is kept counts, with the score of "
        "the clinical columns alone or else of Kaplan-Meier. Jaccard is the mean overlap of two splits' lists."
    )
    return Table(caption, pd.DataFrame(table), 2)


def _risk_groups(curves: pd.DataFrame, unit: str | None, causes: Sequence[str] | None) -> Picture:
    by_model = list(curves.groupby("model", sort=False))[:2]
    figure, panels = new_panels(len(by_model), panel_height(curves))
    for panel, (model, own) in zip(panels, by_model, strict=True):
        test = log_rank_label(own["log_rank_p"].iloc[0], causes)
        draw_group_curves(panel, own, unit, causes).set_title(f"{model}\n{test}")
    caption = (
        "Subjects above and below the median of their held-out risk, taken as a rank within each split and averaged. "
        "The p-value is approximate, since one subject's outcome trains the models that score others."
    )
    return picture(figure, caption)
