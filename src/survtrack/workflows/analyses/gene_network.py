"""Which of the genes that are associated with the outcome move together. It describes all rows, and tests nothing."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from scipy.stats import rankdata

from survtrack.core.settings import Settings, Several
from survtrack.prepare.preparer import Preparer
from survtrack.selection.score_screens import ScoreTestScreen
from survtrack.workflows.analysis import Finished


class Options(Settings):
    methods: Several[Literal["pearson", "spearman"]] = Field(["pearson"], min_length=1)
    threshold: float = Field(0.6, gt=0, lt=1)
    p_value: float = Field(0.02, gt=0, le=1)
    max_genes: PositiveInt = 600


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    cohort = finished.plan.cohort
    features = Preparer(omics=cohort.omics).fit(cohort.features).transform(cohort.features)
    if not features.is_omics.any():
        finished.notes.append("There is no gene network, since the cohort has no omics columns.")
        return {}
    p = ScoreTestScreen().p_values(cohort.training_set(features), features.is_omics)
    best = np.argsort(p, kind="stable")[: min(options.max_genes, (p <= options.p_value).sum())]
    genes = features.select(np.flatnonzero(features.is_omics)[best])
    edges = [_edges(genes.values, genes.names, method, options.threshold) for method in dict.fromkeys(options.methods)]
    return {
        "gene_network_nodes": pd.DataFrame({"gene": genes.names, "p_value": p[best]}),
        "gene_network_edges": pd.concat(edges, ignore_index=True),
    }


def _edges(values: np.ndarray, names: np.ndarray, method: str, threshold: float) -> pd.DataFrame:
    columns = rankdata(values, axis=0) if method == "spearman" else values
    r = np.corrcoef(columns.T) if len(names) > 1 else np.zeros((0, 0))
    first, second = np.nonzero(np.triu(np.abs(r) > threshold, 1))
    return pd.DataFrame({"method": method, "source": names[first], "target": names[second], "r": r[first, second]})
