"""The study's gene signature: its formula, its risk groups, and how stable its genes are."""

import numpy as np
import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError, suggestion
from survtrack.models.cox.network import HubCox
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished
from survtrack.workflows.signatures import agreement, formula, held_out
from survtrack.workflows.signatures.lists import (
    GeneLists,
    SignatureOptions,
    gene_lists,
    measured_genes,
    signature_candidates,
)

Options = SignatureOptions


_MOST_IN_HEATMAP = 30


def by_default(plan: Plan) -> bool:
    return bool(signature_candidates(plan))


def check(plan: Plan, options: Options) -> None:
    candidates = signature_candidates(plan)
    if not candidates:
        raise InputError("analyses.signature needs a Cox model that selects or penalises. Add one, such as lasso.")
    for label in filter(None, [options.model, *options.methods]):
        if label not in candidates:
            raise InputError(f"analyses.signature: {label!r} gives no signature. {suggestion(label, list(candidates))}")
    for candidate in candidates.values():
        if candidate.pipeline.preparer.columns == "omics" and not plan.cohort.omics:
            raise InputError(
                f"{candidate.label} is set to use genes alone, and there are none. Give them with --omics."
            )
        if isinstance(candidate.pipeline.model, HubCox):
            candidate.pipeline.model.check_network(measured_genes(plan))


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    lists = gene_lists(finished)
    if not lists.by_split:
        return {}
    tables = {"signature_models": agreement.model_table(lists)}
    if lists.signature is None:
        finished.notes.append("Fitted on all rows, no Cox model kept a feature, so there is no signature.")
    else:
        tables |= _signature_tables(lists, *lists.signature)
    shown = dict.fromkeys([*(lists.signature or ())[:1], *lists.methods])
    if shown:
        tables["risk_groups"] = pd.concat([held_out.risk_groups(finished, str(label)) for label in shown])
    if len(lists.methods) == 2:
        tables["signature_overlap"] = agreement.overlap_table(lists)
    return tables | (_consensus_tables(lists) if lists.consensus else {})


def _signature_tables(lists: GeneLists, label: str, model: Pipeline) -> dict[str, pd.DataFrame]:
    plan = lists.finished.plan
    frequency = {gene: count / len(plan.splits) for gene, count in lists.counts(label).items()}
    tables = _saved(lists, "signature", label, model, frequency)
    if plan.cohort.omics and lists.options.random_sets and frequency and label in lists.short:
        candidate, count = signature_candidates(plan)[label], lists.options.random_sets
        tables["random_sets"] = held_out.against_random_sets(plan, candidate, lists.by_split[label], count)
    return tables


def _consensus_tables(lists: GeneLists) -> dict[str, pd.DataFrame]:
    one, other = map(lists.counts, lists.methods)
    frequency = {gene: count / (2 * len(lists.finished.plan.splits)) for gene, count in (one + other).items()}
    model = agreement.consensus_model(lists)
    return _saved(lists, "consensus", "consensus", model, frequency) if len(model.used()) else {}


def _saved(
    lists: GeneLists, name: str, label: str, model: Pipeline, frequency: dict[str, float]
) -> dict[str, pd.DataFrame]:
    plan = lists.finished.plan
    lists.finished.extra_models[name] = label, model
    table = formula.formula_table(label, model, frequency)
    genes = table.loc[table["is_selected"], "feature"].tolist()[:_MOST_IN_HEATMAP]
    times = sorted({*plan.timeline.brier_times, *plan.timeline.taus})
    return {
        name: table,
        f"{name}_baseline": formula.baseline_table(label, model, np.array(times)),
        f"{name}_correlation": agreement.correlation_table(label, model, plan.cohort.features, genes),
    }
