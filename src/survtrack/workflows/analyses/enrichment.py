"""Gene sets that are over-represented in the study's gene lists."""

import re
from pathlib import Path

import pandas as pd
from pydantic import Field, PositiveInt

from survtrack.core.errors import InputError
from survtrack.core.settings import Settings, Several
from survtrack.files.gene_sets import read_gene_sets
from survtrack.stats.enrichment import enrichment
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished
from survtrack.workflows.signatures.lists import gene_lists, kept_genes, measured_genes

_MOST_STABLE = 20


class Options(Settings):
    gene_sets: Several[str] = Field(min_length=1)
    min_size: PositiveInt = 5
    max_size: PositiveInt = 500


def check(plan: Plan, options: Options) -> None:
    for source in options.gene_sets:
        _testable_sets(source, measured_genes(plan), options)


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    table = enrichment_table(finished.plan, _lists(finished), options)
    if table.empty:
        finished.notes.append("No gene that was selected is in a gene set, so there is no enrichment to show.")
    return {"enrichment": table}


def enrichment_table(plan: Plan, lists: dict[str, list[str]], options: Options) -> pd.DataFrame:
    """Each list against each file. P-values are adjusted within one list and one file."""
    measured, tables = measured_genes(plan), [pd.DataFrame(columns=["gene_list", "collection"])]
    for source in options.gene_sets:
        sets, collection = _testable_sets(source, measured, options), re.sub(r"\.gmt.*", "", Path(source).name)
        for name, genes in lists.items():
            tables.append(enrichment(genes, sets, len(measured)).assign(gene_list=name, collection=collection))
    table = pd.concat(tables[1:] or tables, ignore_index=True)
    return table[list(dict.fromkeys([*tables[0], *table]))]


def _lists(finished: Finished) -> dict[str, list[str]]:
    found = gene_lists(finished)
    lists = {
        "signature": kept_genes(found.signature[1].records()) if found.signature else [],
        "consensus": found.consensus,
    }
    for results in finished.results.values():
        if scores := [pd.DataFrame(result.records["stability"]) for result in results if "stability" in result.records]:
            total = pd.concat(scores).groupby("feature")["score"].sum()
            lists.setdefault("most stable", total.nlargest(_MOST_STABLE).index.tolist())
    return {name: genes for name, genes in lists.items() if genes}


def _testable_sets(source: str, measured: list[str], options: Options) -> dict[str, list[str]]:
    sets = read_gene_sets(source, measured)
    sized = {name: genes for name, genes in sets.items() if options.min_size <= len(genes) <= options.max_size}
    if not sized:
        raise InputError(
            f"No set of {source} has from {options.min_size} to {options.max_size} measured genes; the largest has "
            f"{max(map(len, sets.values()))}. Change analyses.enrichment.min_size or max_size."
        )
    return sized
