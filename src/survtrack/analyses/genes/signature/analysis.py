"""The study's gene signature: its formula, its risk groups, and how stable its genes are."""

from itertools import chain

import numpy as np
import pandas as pd
from sklearn.base import clone

from survtrack.analyses.base import ComparedStudy
from survtrack.analyses.genes.signature import agreement, formula, held_out
from survtrack.analyses.genes.signature.lists import (
    GeneLists,
    SignatureOptions,
    gene_lists,
    signature_candidates,
    symbols_by_block,
)
from survtrack.analyses.genes.signature.section import signature_section
from survtrack.analyses.genes.signature.tables import (
    CONSENSUS,
    RANDOM_SETS,
    RISK_GROUPS,
    SIGNATURE,
    SIGNATURE_MODELS,
    SIGNATURE_OVERLAP,
    FrozenModel,
)
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError, suggestion
from survtrack.core.tables import Tables
from survtrack.report.blocks import Section
from survtrack.study.design.hidden_outcomes import final_split
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

_MOST_IN_HEATMAP = 30


class Signature(SignatureOptions):
    """A gene signature: its formula, its held-out risk groups, its stability, and how it compares with random genes.

    The signature is saved as a model of its own. It runs unasked where a Cox model selects or penalises.
    """

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return bool(signature_candidates(plan))

    def check(self, plan: Plan) -> None:
        candidates = signature_candidates(plan)
        if not candidates:
            raise InputError("analyses.signature needs a Cox model that selects or penalises. Add one, such as lasso.")
        for label in filter(None, [self.model, *self.methods]):
            if label not in candidates:
                raise InputError(
                    f"analyses.signature: {label!r} gives no signature. {suggestion(label, list(candidates))}"
                )
        for candidate in candidates.values():
            if candidate.pipeline.preparer.columns == "omics" and not plan.cohort.omics:
                raise InputError(
                    f"{candidate.label} is set to use genes alone, and there are none. Give them with --omics."
                )
            candidate.pipeline.model.check_columns(list(chain(*symbols_by_block(plan).values())))

    def run(self, study: ComparedStudy) -> Tables:
        lists = gene_lists(study)
        if not lists.by_split:
            return {}
        tables = {SIGNATURE_MODELS: agreement.model_table(lists)}
        if lists.signature is None:
            study.notes.append("Fitted on all rows, no Cox model kept a feature, so there is no signature.")
        else:
            tables |= _signature_tables(lists, *lists.signature)
        shown = dict.fromkeys([*(lists.signature or ())[:1], *lists.methods])
        if shown:
            tables[RISK_GROUPS] = pd.concat([held_out.risk_groups(study, str(label)) for label in shown])
        if len(lists.methods) == 2:
            tables[SIGNATURE_OVERLAP] = agreement.overlap_table(lists)
        return tables | (_consensus_tables(lists) if lists.consensus else {})

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        return signature_section(result)


def _signature_tables(lists: GeneLists, label: str, model: Pipeline) -> Tables:
    plan = lists.study.plan
    frequency = {gene: count / len(plan.splits) for gene, count in lists.counts(label).items()}
    tables = _saved(lists, SIGNATURE, label, model, frequency)
    if plan.cohort.omics and lists.options.random_sets and frequency and label in lists.short:
        candidate = signature_candidates(plan)[label]
        count = lists.options.random_sets
        tables[RANDOM_SETS] = held_out.against_random_sets(plan, candidate, lists.by_split[label], count)
    return tables


def _consensus_tables(lists: GeneLists) -> Tables:
    one, other = map(lists.counts, lists.methods)
    frequency = {gene: count / (2 * len(lists.study.plan.splits)) for gene, count in (one + other).items()}
    model = agreement.consensus_model(lists)
    return _saved(lists, CONSENSUS, "consensus", model, frequency) if len(model.used()) else {}


def _hazard_model(plan: Plan, model: Pipeline) -> Pipeline:
    """Where the model is fitted once for each cause, its fit to the event of interest."""
    if not model.causes_ or model.model.learns_causes:
        return model
    cohort = plan.cohort
    rows = final_split(plan.config, cohort).train
    return clone(model).fit(cohort.features.iloc[rows], cohort.outcome[rows].of_cause(0), cohort.groups_of(rows))


def _saved(lists: GeneLists, frozen: FrozenModel, label: str, model: Pipeline, frequency: dict[str, float]) -> Tables:
    plan = lists.study.plan
    lists.study.extra_models[frozen.name] = label, model
    hazard = _hazard_model(plan, model)
    table = formula.formula_table(label, hazard, frequency)
    genes = table.loc[table["is_selected"], "feature"].tolist()[:_MOST_IN_HEATMAP]
    times = sorted({*plan.timeline.brier_times, *plan.timeline.taus})
    tables = {frozen.correlation: agreement.correlation_table(label, model, plan.cohort.features, genes)}
    if hazard is not model:
        # One cause's hazard gives neither the absolute risk nor the frozen model's risk groups.
        return tables | {frozen.formula: table.assign(high_risk_above=np.nan)}
    return tables | {frozen.formula: table, frozen.baseline: formula.baseline_table(label, model, np.array(times))}
