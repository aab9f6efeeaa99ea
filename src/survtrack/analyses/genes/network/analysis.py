"""Which of the genes that are associated with the outcome move together. It describes all rows, and tests nothing."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from scipy.stats import rankdata

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.genes.network.section import network_section
from survtrack.analyses.genes.network.tables import GENE_NETWORK_EDGES, GENE_NETWORK_NODES
from survtrack.core.blocks import CLINICAL
from survtrack.core.errors import InputError, suggestion
from survtrack.core.settings import Several
from survtrack.core.tables import Tables
from survtrack.prepare.preparer import Preparer
from survtrack.report.blocks import Section
from survtrack.selection.score_screens import ScoreTestScreen
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult


class GeneNetwork(Analysis):
    """The correlation network of the genes that are associated with the outcome.

    It describes all the subjects who have the block, and validates nothing.
    """

    name: ClassVar[str] = "gene_network"
    takes_causes: ClassVar[bool] = True

    block: str | None = Field(None, description="the block of omics; by default the first")
    methods: Several[Literal["pearson", "spearman"]] = Field(
        ["pearson"], min_length=1, description="the kinds of correlation: `pearson`, `spearman` or both"
    )
    threshold: float = Field(
        0.6, gt=0, lt=1, description="genes are linked where their absolute correlation is above this"
    )
    p_value: float = Field(0.02, gt=0, le=1, description="genes enter where the score test's p-value is at most this")
    max_genes: PositiveInt = Field(600, description="the most genes, taken by smallest p-value")

    def check(self, plan: Plan) -> None:
        known = list(plan.cohort.blocks)
        if self.block and self.block not in known:
            remedy = suggestion(self.block, known) if known else "Leave it out."
            raise InputError(f"analyses.gene_network: there is no block {self.block!r}. {remedy}")

    def run(self, study: ComparedStudy) -> Tables:
        cohort = study.plan.cohort
        preparer = Preparer(omics=cohort.omics)
        rows = np.arange(len(cohort))
        if cohort.blocks:
            block = self.block or next(iter(cohort.blocks))
            preparer.set_params(blocks=cohort.blocks, columns=(CLINICAL, block))
            rows = rows[cohort.features[list(cohort.blocks[block])].notna().to_numpy().any(axis=1)]
            study.notes.append(f"The gene network is of block {block}, in the {len(rows):,} subjects who have it.")
        data = cohort.training_set(preparer.fit(cohort.features).transform(cohort.features))[rows]
        features = data.features
        if not features.is_omics.any():
            study.notes.append("There is no gene network, since the cohort has no omics columns.")
            return {}
        p = ScoreTestScreen().p_values(data.of_cause(0), features.is_omics)
        best = np.argsort(p, kind="stable")[: min(self.max_genes, (p <= self.p_value).sum())]
        genes = features.select(np.flatnonzero(features.is_omics)[best])
        edges = [_edges(genes.values, genes.names, method, self.threshold) for method in dict.fromkeys(self.methods)]
        return {
            GENE_NETWORK_NODES: pd.DataFrame({"gene": genes.names, "p_value": p[best]}),
            GENE_NETWORK_EDGES: pd.concat(edges, ignore_index=True),
        }

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        return network_section(result)


def _edges(values: np.ndarray, names: np.ndarray, method: str, threshold: float) -> pd.DataFrame:
    columns = rankdata(values, axis=0) if method == "spearman" else values
    r = np.corrcoef(columns.T) if len(names) > 1 else np.zeros((0, 0))
    first, second = np.nonzero(np.triu(np.abs(r) > threshold, 1))
    return pd.DataFrame({"method": method, "source": names[first], "target": names[second], "r": r[first, second]})
