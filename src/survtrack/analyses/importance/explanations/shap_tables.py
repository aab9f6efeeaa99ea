"""SHAP values of a study's held-out rows, as tables."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list

from survtrack.analyses.importance.explanations.tables import CORRELATION_LINKAGE, CORRELATIONS, PARTITION_SHAP
from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Floats
from survtrack.core.splits import Split
from survtrack.core.tables import Tables
from survtrack.explain.clusters import correlation_clusters, partition_shap
from survtrack.explain.columns import final_step
from survtrack.explain.shapley import shap_values, some_rows
from survtrack.prepare.columns import holds_numbers, labels, numbers
from survtrack.study.design.plan import Plan

Fits = Sequence[tuple[Split, Pipeline]]

_MOST_CLUSTERED = 25
_TIMES = 12


def held_out_shap(plan: Plan, fits: Fits, most_rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Values of the risk, indexed by row of the cohort, and the mean absolute SurvSHAP(t) value at each time."""
    table = plan.cohort.features
    seed = plan.config.seed
    times = np.linspace(plan.cohort.outcome.origin, plan.timeline.horizon, _TIMES + 1)[1:]
    shares = []
    sizes = []
    for split, model in fits:
        rows = split.test[some_rows(len(split.test), math.ceil(most_rows / len(fits)), seed)]
        explained = model.prepare(table.iloc[rows])
        background = model.prepare(table.iloc[split.train])
        risk, curve = (shap_values(model, explained, background, at, seed) for at in (None, times))
        shares.append(pd.DataFrame(risk.values, rows, risk.names))
        sizes.append(pd.DataFrame(np.abs(curve.values).sum(axis=0), curve.names, times))
    means = pd.concat(sizes).groupby(level=0).sum().rename_axis("feature") / sum(map(len, shares))
    over_time = means.melt(var_name="time", value_name="importance", ignore_index=False).reset_index()
    return pd.concat(shares).fillna(0.0), over_time.astype({"time": float})


def with_levels(plan: Plan, shares: pd.DataFrame) -> pd.DataFrame:
    """`level` is a value's rank among the explained rows, from 0 to 1; it is NaN for a gap."""
    raw = plan.cohort.features[shares.columns.intersection(plan.cohort.features.columns)].iloc[shares.index]
    ranks = pd.DataFrame({name: _ranks(raw[name]) for name in raw}, range(len(raw)))
    levels = ((ranks - ranks.min()) / (ranks.max() - ranks.min())).reindex(columns=shares.columns)
    table = shares.assign(**{"": plan.cohort.ids[shares.index]}).set_index("").rename_axis("id")
    table = table.melt(var_name="feature", value_name="shap", ignore_index=False).reset_index()
    return table.assign(level=levels.to_numpy().ravel("F"))


def _ranks(column: pd.Series) -> Floats:
    """Two levels go in the order of their names. More have no order, so they get NaN."""
    if holds_numbers(column.to_frame())[0]:
        return pd.Series(numbers(column.to_frame())[:, 0]).rank().to_numpy()
    texts = pd.Series(np.asarray(labels(column))).replace("", None)
    return texts.rank().to_numpy(float) if texts.nunique() == 2 else np.full(len(column), np.nan)


def cluster_tables(plan: Plan, split: Split, model: Pipeline, top: pd.Index, most_rows: int, cut: float) -> Tables:
    """On the first split: clusters from its training rows, and values for its test rows."""
    table = plan.cohort.features
    seed = plan.config.seed
    step, background = final_step(model, table.iloc[split.train])
    names = top[top.isin(background.sources)][:_MOST_CLUSTERED].to_numpy(str)
    if len(names) < 2 or not step.used_columns(background.names).any():
        return {}
    clusters = correlation_clusters(background, names)
    explained = final_step(model, table.iloc[split.test[some_rows(len(split.test), most_rows, seed)]])[1]
    together = partition_shap(step, explained, background, clusters, seed)
    cluster = clusters.labels(cut)
    order = names[leaves_list(clusters.linkage)]
    totals = pd.DataFrame(together.values.T, together.names).loc[names].groupby(cluster).transform("sum")
    sizes = {
        "cluster": cluster,
        "plain": shap_values(step, explained, background, seed=seed).importance,
        "partition": together.importance,
        "whole_cluster": totals.abs().mean(axis=1),
    }
    pairs = clusters.correlation.loc[order, order].rename_axis(index="first", columns="second").stack()
    linkage = pd.DataFrame(clusters.linkage, columns=["one", "other", "distance", "size"])
    return {
        CORRELATIONS: pairs.rename("r").reset_index(),
        CORRELATION_LINKAGE: linkage.assign(cut=cut),
        PARTITION_SHAP: pd.DataFrame(sizes, order).rename_axis("feature").reset_index(),
    }
