"""How each neural classifier trained, and what it leans on."""

import pandas as pd

from survtrack.analyses.performance.classes.tables import NETWORK_SHUFFLES
from survtrack.models.classes.ann import CLASS_LOSSES, CONNECTION_WEIGHTS
from survtrack.report.blocks import Block, Picture, Section
from survtrack.report.figures import COLOURS, add_legend, new_axes, picture
from survtrack.report.importances import draw_bars, draw_shuffles, height_for
from survtrack.study.results.reading import StudyResult

_MOST_NETWORKS = 2
_MOST_SPLITS = 5


def classifier_network_section(result: StudyResult) -> Section | None:
    losses = result.table(CLASS_LOSSES)
    weights = result.table(CONNECTION_WEIGHTS)
    if losses is None or weights is None:
        return None
    losses = losses[losses["fold"] >= 0]
    weights = weights[weights["fold"] >= 0]
    models = [model for model in result.means.index if model in set(losses["model"])][:_MOST_NETWORKS]
    if not models:
        return None
    blocks: list[Block] = [_loss_curves(losses, models)]
    blocks += [_importance(weights, result.table(NETWORK_SHUFFLES), model) for model in models]
    return Section("The neural classifier", blocks)


def _loss_curves(losses: pd.DataFrame, models: list[str]) -> Picture:
    figure, panels = new_axes(len(models), 2.6)
    for axes, model in zip(panels, models, strict=True):
        for _, own in list(losses[losses["model"] == model].groupby(["repeat", "fold"]))[:_MOST_SPLITS]:
            (training,) = axes.plot(own["epoch"], own["training"], color=COLOURS[0], linewidth=1)
            (validation,) = axes.plot(own["epoch"], own["validation"], color=COLOURS[1], linewidth=1)
            kept = own.loc[own["validation"].idxmin()]
            axes.plot(kept["epoch"], kept["validation"], "o", color=COLOURS[1], markersize=4)
        axes.set(title=model, xlabel="Epoch", ylabel="Loss")
        add_legend(axes, [training, validation], ["Training", "Validation"])
    caption = (
        "Minus the log-likelihood a subject, with a pair of lines for each split. Validation rows are set aside from "
        "the training rows, and dots mark the epochs that were kept. Dropout raises the training loss alone."
    )
    return picture(figure, caption)


def _importance(weights: pd.DataFrame, falls: pd.DataFrame | None, model: str) -> Picture:
    by_split = weights[weights["model"] == model].pivot(index="feature", columns=["repeat", "fold"], values="percent")
    is_shuffled = falls is not None and (falls["model"] == model).any()
    figure, panels = new_axes(2 if is_shuffled else 1, height_for(len(by_split)))
    panels[0].set(title=f"{model}: connection weights", xlabel="Percent")
    draw_bars(panels[0], by_split.fillna(0.0).mean(axis=1))
    caption = (
        "Connection weights are the product of the absolute weight matrices, averaged over splits. They ignore the "
        "data, so a useless column still gets a share, and a category gets one for each level."
    )
    if falls is not None and is_shuffled:
        panels[1].set_title(f"{model}: permutation importance")
        draw_shuffles(panels[1], falls[falls["model"] == model])
        caption += " Where the two disagree, trust permutation importance, which is measured on held-out rows."
    return picture(figure, caption)
