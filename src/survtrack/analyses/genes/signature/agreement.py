"""How far gene lists agree between splits and between methods."""

import itertools
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

from survtrack.analyses.genes.signature.lists import GeneLists, measured_genes, signature_candidates
from survtrack.analyses.genes.signature.tables import SIGNATURE_OVERLAP
from survtrack.compose.pipeline import Pipeline
from survtrack.models.cox.penalised import Ridge
from survtrack.selection.named import NamedFeatures


def jaccard(one: Collection[str], other: Collection[str]) -> float:
    """Two empty lists say nothing about agreement."""
    either = {*one, *other}
    return len(set(one).intersection(other)) / len(either) if either else np.nan


def model_table(lists: GeneLists) -> pd.DataFrame:
    """Scores and sizes over all splits, those in which a model kept no gene included."""
    rows = []
    for label, genes in lists.by_split.items():
        scores = pd.DataFrame([result.scores.values for result in lists.study.results[label]])
        values = scores[["c_index", "ibs"]].assign(genes=list(map(len, genes)))
        pairs = pd.Series([jaccard(*pair) for pair in itertools.combinations(genes, 2)], dtype=float)
        spread = {"empty_share": (values["genes"] == 0).mean(), "jaccard": pairs.mean()}
        model = signature_candidates(lists.study.plan)[label].pipeline.model
        l1_ratio = np.nan if model.lasso_share() is None else model.lasso_share()
        rows.append({"model": label, "l1_ratio": l1_ratio, **values.mean(), **values.std().add_suffix("_sd"), **spread})
    return pd.DataFrame(rows)


def overlap_table(lists: GeneLists) -> pd.DataFrame:
    """For each split, what the two methods share. Fisher's test takes the pool to be every measured gene."""
    plan = lists.study.plan
    first, second = lists.methods
    pool = len(measured_genes(plan))
    rows = []
    for split, one, other in zip(plan.splits, lists.by_split[first], lists.by_split[second], strict=True):
        both = len(set(one).intersection(other))
        p = stats.hypergeom.sf(both - 1, max(pool, len({*one, *other})), len(one), len(other))
        rows.append((first, second, split.repeat, split.fold, len(one), len(other), both, jaccard(one, other), p))
    return pd.DataFrame(rows, columns=SIGNATURE_OVERLAP.columns)


def consensus_model(lists: GeneLists) -> Pipeline:
    """Ridge Cox on the consensus genes, fitted on the whole development cohort."""
    plan = lists.study.plan
    model = Pipeline(
        model=Ridge(),
        selectors=(("consensus", NamedFeatures(names=tuple(lists.consensus))),),
        preparer=clone(signature_candidates(plan)[lists.methods[0]].pipeline.preparer),
        random_state=plan.config.seed,
    )
    return model.fit(plan.cohort.features, plan.cohort.outcome, plan.cohort.groups)


def correlation_table(label: str, model: Pipeline, table: pd.DataFrame, genes: list[str]) -> pd.DataFrame:
    """Pearson's r between the genes, as the model sees them."""
    features = model.prepare(table)
    values = pd.DataFrame(features.values, columns=features.names)[genes]
    pairs = values.corr().rename_axis(index="gene", columns="other").stack().reset_index(name="r")
    return pairs.assign(model=label)[["model", "gene", "other", "r"]]
