"""How each neural classifier trained, and what it leans on."""

import pandas as pd

from survtrack.report.blocks import Block, Picture, Section
from survtrack.report.figures import COLOURS, GREY, new_figure, picture
from survtrack.study.results import StudyResult

ORDER = 61

_MOST_NETWORKS, _MOST_SPLITS, _MOST_FEATURES = 2, 5, 12


def section(result: StudyResult) -> Section | None:
    losses, weights = result.table("class_losses"), result.table("connection_weights")
    if losses is None or weights is None:
        return None
    losses, weights = losses[losses["fold"] >= 0], weights[weights["fold"] >= 0]
    models = [model for model in result.means.index if model in set(losses["model"])][:_MOST_NETWORKS]
    if not models:
        return None
    blocks: list[Block] = [_loss_curves(losses, models)]
    blocks += [_importance(weights[weights["model"] == model], model) for model in models]
    return Section("The neural classifier", blocks)


def _loss_curves(losses: pd.DataFrame, models: list[str]) -> Picture:
    figure = new_figure(3.0, 4.5 * len(models) + (len(models) == 1))
    for axes, model in zip(figure.subplots(1, len(models), squeeze=False)[0], models, strict=True):
        for _, own in list(losses[losses["model"] == model].groupby(["repeat", "fold"]))[:_MOST_SPLITS]:
            (training,) = axes.plot(own["epoch"], own["training"], color=COLOURS[0], linewidth=1)
            (validation,) = axes.plot(own["epoch"], own["validation"], color=COLOURS[1], linewidth=1)
            kept = own.loc[own["validation"].idxmin()]
            axes.plot(kept["epoch"], kept["validation"], "o", color=COLOURS[1], markersize=4)
        axes.set(title=model, xlabel="Epoch", ylabel="Loss")
        axes.legend([training, validation], ["Training", "Validation"], fontsize=8.5)
    caption = (
        "Minus the log-likelihood a subject, with a pair of lines for each split. Validation rows are set aside from "
        "the training rows, and dots mark the epochs that were kept. Dropout raises the training loss alone."
    )
    return picture(figure, caption)


def _importance(weights: pd.DataFrame, model: str) -> Picture:
    by_split = weights.pivot(index="feature", columns=["repeat", "fold"], values="percent").fillna(0.0)
    shown = by_split.loc[by_split.mean(axis=1).nlargest(_MOST_FEATURES).index]
    figure = new_figure(1.0 + 0.27 * len(shown))
    axes = figure.subplots()
    axes.barh(range(len(shown)), shown.mean(axis=1), color=COLOURS[0], height=0.65)
    axes.plot(shown.to_numpy(), range(len(shown)), "|", color=GREY)
    axes.set(xlabel="Connection weights (%)", ylim=(len(shown) - 0.5, -0.5))
    axes.set_yticks(range(len(shown)), shown.index)
    return picture(figure, f"Connection weights of {model}.")
