"""Models as classifiers of survival time."""

import numpy as np
import pandas as pd

from survtrack.analyses.performance.classes.tables import CLASS_CONFUSION, CLASS_ROC, CLASS_SCORES
from survtrack.metrics.classification import CLASS_SCORES as LABELS
from survtrack.models.classes.ann import CLASS_LOSSES
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, SMALL, add_legend, new_axes, picture
from survtrack.report.wording import pooled_landmarks, share, share_with_interval
from survtrack.study.results.reading import StudyResult


def classes_section(result: StudyResult) -> Section | None:
    scores, curves, counts = map(result.table, (CLASS_SCORES, CLASS_ROC, CLASS_CONFUSION))
    if scores is None or curves is None or counts is None:
        return None
    models = result.means.index.tolist()
    blocks: list[Block] = [
        *pooled_landmarks(result),
        "Each model calls the class that it finds likeliest. A subject censored before its class is known is left "
        "out, and those followed for longer count for more in its place. km uses no covariates and always calls the "
        "commonest class, so its accuracy is the one to beat.",
    ]
    for question, rows in scores.groupby("question", sort=False):
        blocks += _score_table(str(question), rows, models)
    shown = [model for model in models if model != "km"] or models
    blocks.append(_roc_curves(curves, scores, shown))
    # The best model, and the network if that is another.
    losses = result.table(CLASS_LOSSES)
    networks = [] if losses is None else [model for model in shown if model in set(losses["model"])]
    blocks += [_confusion(counts[counts["model"] == model], model) for model in dict.fromkeys(shown[:1] + networks[:1])]
    return Section("Survival classes", blocks)


def _score_table(question: str, rows: pd.DataFrame, models: list[str]) -> list[Block]:
    cells = rows.assign(text=[share_with_interval(row.value, row.low, row.high) for row in rows.itertuples()])
    table = cells.pivot(index="model", columns="score", values="text").loc[models, list(LABELS)]
    asked = f"Does the event come {question}?"
    positive = f"A positive is an event {question}"
    if question == "all classes":
        asked = "In which class does the event fall?"
        positive = "Each class is the positive in turn, and counts alike"
    frame = table.rename(columns=LABELS).reset_index(names="Model")
    return [asked, Table(f"{positive}. Means over held-out rows, with 95% intervals.", frame)]


def _roc_curves(curves: pd.DataFrame, scores: pd.DataFrame, models: list[str]) -> Picture:
    questions = list(curves.groupby("question", sort=False))
    areas = scores[scores["score"] == "auc"].set_index(["question", "model"])["value"]
    figure, panels = new_axes(len(questions), 3.3)
    for axes, (question, own) in zip(panels, questions, strict=True):
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
        for k, model in enumerate(models):
            curve = own[own["model"] == model]
            style = ("-", "--", ":")[k // len(COLOURS) % 3]
            x, y = (np.append(0.0, curve[name]) for name in ("false_positive_rate", "sensitivity"))
            label = f"{model} ({share(areas[question, model])})"
            axes.plot(x, y, style, color=COLOURS[k % len(COLOURS)], linewidth=1.2, label=label)
        axes.set(title=f"Event {question}", xlabel="1 - specificity", ylabel="Sensitivity")
        add_legend(axes)
    return picture(figure, "ROC curves from the held-out probabilities, averaged over splits, with the AUC.")


def _confusion(counts: pd.DataFrame, model: str) -> Picture:
    questions = list(counts.groupby("question", sort=False))
    figure, panels = new_axes(len(questions), 2.7)
    for axes, (question, own) in zip(panels, questions, strict=True):
        names = [
            name.replace(" or ", "\nor ").replace(" to ", " to\n").replace("under ", "under\n")
            for name in own["actual"].unique()
        ]
        matrix = own["count"].to_numpy().reshape(len(names), -1)
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
        axes.pcolormesh(range(len(names)), range(len(names)), shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour)
        axes.set(title=str(question).capitalize(), xlabel="Predicted", ylabel="Actual", ylim=(len(names) - 0.5, -0.5))
        axes.set_xticks(range(len(names)), names, rotation=90 * (len(names) > 3), fontsize=SMALL)
        axes.set_yticks(range(len(names)), names, fontsize=SMALL)
    return picture(figure, f"Confusion matrices of {model}: weighted counts of held-out subjects, shaded by row share.")
