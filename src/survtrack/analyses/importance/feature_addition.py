"""Nested recursive feature addition: would fewer columns do?"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.base import clone

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.cohort.cohort import Cohort
from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Integers
from survtrack.core.settings import Several
from survtrack.core.splits import Split, inner_splits
from survtrack.core.tables import Tables, TableSpec
from survtrack.explain.addition import Ranking, ranked_columns, scores_by_size, subset_sizes
from survtrack.explain.columns import final_step
from survtrack.explain.importances import training_set
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.figures import COLOURS, add_legend, new_axes, picture
from survtrack.report.importances import METHODS
from survtrack.report.wording import number
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

FEATURE_ADDITION = TableSpec(
    "feature_addition",
    ["model", "repeat", "fold", "ranking", "columns", "inner_c", "test_c", "is_chosen"],
    per_subject=False,
)

_MOST_LINEAR = 30


class FeatureAddition(ModelAnalysis):
    """Whether fewer columns would do: held-out C as columns are added in order of importance.

    Inner folds choose the number of columns, so its score is fair. By default it is of the chosen model.
    """

    name: ClassVar[str] = "feature_addition"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    rankings: Several[Ranking] = Field(
        ["out_of_bag", "permutation", "shap"],
        min_length=1,
        description="how columns are ranked; only a forest has `out_of_bag`",
    )

    def run(self, study: ComparedStudy) -> Tables:
        tables = [
            table.assign(model=label, repeat=split.repeat, fold=split.fold)
            for label in self.labels(study)
            for split, model in study.fold_models(label)
            for table in _nested(study.plan, split, model, self.rankings)
        ]
        return {FEATURE_ADDITION: pd.concat(tables, ignore_index=True)} if tables else {}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        table = result.table(FEATURE_ADDITION)
        if table is None:
            return None
        blocks: list[Block] = []
        for model, own in table.groupby("model", sort=False):
            figure, (inner, test) = new_axes(2, 2.7, share_y=True)
            for (ranking, rows), colour, marker in zip(
                own.groupby("ranking", sort=False), COLOURS, "os^", strict=False
            ):
                means = rows.groupby("columns")[["inner_c", "test_c"]].mean()
                for axes, score in ((inner, "inner_c"), (test, "test_c")):
                    axes.plot(means[score], color=colour, marker=marker, markersize=3.5, label=METHODS[ranking])
            scale = "log" if own["columns"].max() > _MOST_LINEAR else "linear"
            for axes, title in ((inner, "Inner folds"), (test, "Held-out rows")):
                axes.set(title=title, xlabel="Columns", ylabel="Harrell C", xscale=scale)
                axes.xaxis.set_major_formatter("{x:g}")
                add_legend(axes)
            caption = (
                f"{model}, fitted again on the top columns of each ranking. Rankings come from training rows alone."
            )
            blocks.append(picture(figure, caption))
        caption = (
            "Inner folds chose the number of columns, so these held-out scores are fair. The peak of a held-out "
            "curve above is not: it is the best of many tries."
        )
        return Section("Would fewer columns do?", [*blocks, Table(caption, _chosen(table), label_columns=2)])


def _nested(plan: Plan, split: Split, model: Pipeline, rankings: list[Ranking]) -> Iterator[pd.DataFrame]:
    """Each inner fold prepares, selects and ranks afresh, and those folds alone choose the number of columns."""
    cohort = plan.cohort
    train = split.train
    seed = plan.config.seed
    step, data = training_set(model, cohort, train)
    if not step.used_columns(data.features.names).any():
        return
    sizes = subset_sizes(len(set(data.features.sources)))
    inner = []
    for part in inner_splits(data.outcome, data.groups, plan.config.inner_folds, seed):
        rows = train[part.train]
        groups = data[part.train].groups
        inner.append(
            (clone(model).fit(cohort.features.iloc[rows], cohort.outcome[rows], groups), rows, train[part.test])
        )
    for ranking in rankings:
        if ranking == "out_of_bag" and not step.bagged():
            continue
        inner_c = pd.DataFrame([_curve(cohort, *fit, ranking, sizes, seed) for fit in inner], columns=sizes).mean()
        chosen = inner_c.idxmax() if inner_c.notna().any() else sizes[-1]
        test_c = _curve(cohort, model, train, split.test, ranking, sizes, seed)
        scores = {"inner_c": inner_c.to_numpy(float), "test_c": test_c, "is_chosen": np.equal(sizes, chosen)}
        yield pd.DataFrame({"ranking": ranking, "columns": sizes, **scores})


def _curve(
    cohort: Cohort, model: Pipeline, train: Integers, test: Integers, ranking: Ranking, sizes: list[int], seed: int
) -> list[float]:
    step, data = training_set(model, cohort, train)
    held_out = final_step(model, cohort.features.iloc[test])[1]
    return scores_by_size(step, data, ranked_columns(step, data, ranking, seed), sizes, held_out, cohort.outcome[test])


def _chosen(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, ranking), own in table.groupby(["model", "ranking"], sort=False):
        chosen = own[own["is_chosen"]]
        whole = own.drop_duplicates(["repeat", "fold"], keep="last")
        sizes = " to ".join(dict.fromkeys(map(str, (chosen["columns"].min(), chosen["columns"].max()))))
        rows.append((model, METHODS[ranking], sizes, number(chosen["test_c"].mean()), number(whole["test_c"].mean())))
    return pd.DataFrame(rows, columns=["Model", "Ranking", "Columns chosen", "Held-out C", "With all columns"])
