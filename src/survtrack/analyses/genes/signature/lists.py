"""Which genes each model of a study kept, and which lists stand for the study."""

import functools
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.compose.pipeline import Pipeline
from survtrack.core.blocks import UNNAMED, feature_name
from survtrack.core.settings import Several
from survtrack.core.tables import Records
from survtrack.metrics.scorer import METRICS
from survtrack.models.cox.linear import COEFFICIENTS
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan


class SignatureOptions(Analysis):
    """The options of the signature, which also settle the lists that `enrichment` tests."""

    name: ClassVar[str] = "signature"
    takes_causes: ClassVar[bool] = True

    model: str | None = Field(
        None, description="the model that gives the signature; by default the best with a short list"
    )
    methods: Several[str] = Field(
        default_factory=list,
        max_length=2,
        description="two models for overlap and consensus; by default the best two that select differently",
    )
    most_genes: PositiveInt = Field(100, description="the most genes in a list that counts as short")
    min_splits: PositiveInt = Field(2, description="in how many splits both methods must keep a gene of the consensus")
    random_sets: NonNegativeInt = Field(200, description="how many random sets of genes to compare with, or 0 for none")


def signature_candidates(plan: Plan) -> dict[str, Candidate]:
    """Cox models that select or penalise."""
    return {
        candidate.label: candidate
        for candidate in plan.candidates
        if candidate.pipeline.model.is_log_linear and not candidate.is_plain_regression
    }


def measured_genes(plan: Plan) -> list[str]:
    return list(plan.cohort.omics or plan.cohort.features.columns)


def symbols_by_block(plan: Plan) -> dict[str, list[str]]:
    """The measured genes as gene sets and networks name them."""
    blocks = plan.cohort.blocks or {UNNAMED: tuple(measured_genes(plan))}
    return {block: [feature_name(block, name) for name in columns] for block, columns in blocks.items()}


def kept_genes(records: Records) -> list[str]:
    table = records.get(COEFFICIENTS.name)
    return table["feature"][table["is_candidate"]].tolist() if table else []


@dataclass(frozen=True, eq=False)
class GeneLists:
    """`by_split` has every model's genes in each split, the best model by the lead score first."""

    study: ComparedStudy
    options: SignatureOptions
    by_split: dict[str, list[list[str]]]

    def counts(self, label: str) -> Counter[str]:
        return Counter(gene for genes in self.by_split[label] for gene in genes)

    @functools.cached_property
    def short(self) -> list[str]:
        """The models whose lists are short enough to read, and in most splits not empty."""
        medians = {label: pd.Series(map(len, lists)).median() for label, lists in self.by_split.items()}
        return [label for label, size in medians.items() if 0 < size <= self.options.most_genes]

    @functools.cached_property
    def signature(self) -> tuple[str, Pipeline] | None:
        """The best model, those with short lists first, that keeps a gene when it is fitted on all rows."""
        wanted = [self.options.model] if self.options.model else dict.fromkeys([*self.short, *self.by_split])
        for label in (label for label in wanted if label in self.by_split):
            model = self.study.refitted(label)
            if model is not None and kept_genes(model.records()):
                return label, model
        return None

    @functools.cached_property
    def methods(self) -> list[str]:
        """The best model with short lists, and the best of those that choose genes in another way."""
        if self.options.methods:
            return [label for label in self.options.methods if label in self.by_split]
        candidates = signature_candidates(self.study.plan)
        ways: dict[str, str] = {}
        for label in self.short:
            selectors, _, model = candidates[label].name.rpartition("+")
            ways.setdefault(selectors or model, label)
        return list(ways.values())[:2]

    @functools.cached_property
    def consensus(self) -> list[str]:
        """Genes that each of two methods kept in `min_splits` splits or more, the most often kept first."""
        if len(self.methods) < 2:
            return []
        one, other = map(self.counts, self.methods)
        return [
            gene for gene, _ in (one + other).most_common() if min(one[gene], other[gene]) >= self.options.min_splits
        ]


@functools.lru_cache(maxsize=1)
def gene_lists(study: ComparedStudy) -> GeneLists:
    plan = study.plan
    metric = study.plan.lead_metric
    labels = [label for label in signature_candidates(plan) if label in study.results]
    means = pd.Series({k: pd.Series([r.scores.values[metric] for r in study.results[k]]).mean() for k in labels})
    ranked = means.sort_values(ascending=not METRICS[metric].higher_is_better, kind="stable").index
    by_split = {label: [kept_genes(result.records) for result in study.results[label]] for label in ranked}
    return GeneLists(study, SignatureOptions.of(plan), by_split)
