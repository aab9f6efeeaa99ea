"""Gene sets that are over-represented in the study's gene lists."""

import re
from pathlib import Path
from typing import ClassVar

import pandas as pd
from pydantic import Field, PositiveInt

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.genes.enrichment.figures import concept_network, dot_plot
from survtrack.analyses.genes.signature.lists import gene_lists, kept_genes, measured_genes, symbols_by_block
from survtrack.core.blocks import UNNAMED, feature_name, in_block
from survtrack.core.errors import InputError
from survtrack.core.settings import Several
from survtrack.core.tables import Tables, TableSpec
from survtrack.files.gene_sets import read_gene_sets
from survtrack.report.blocks import Block, Section
from survtrack.report.wording import counted
from survtrack.selection.stability import STABILITY
from survtrack.stats.enrichment import enrichment
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

ENRICHMENT = TableSpec(
    "enrichment",
    [
        "gene_list", "collection", "gene_set", "found", "listed", "set_size", "measured", "fold_enrichment",
        "p", "adjusted_p", "genes", "block",
    ],
    per_subject=False,
)  # fmt: skip

_MOST_STABLE = 20
_IN_DOT_PLOT = 12
_IN_NETWORK = 6


class Enrichment(Analysis):
    """Tests which gene sets are over-represented in the signature, the consensus and the most stable genes.

    The test is hypergeometric, against the measured genes, with Benjamini and Hochberg's adjustment.
    """

    name: ClassVar[str] = "enrichment"
    takes_causes: ClassVar[bool] = True

    gene_sets: Several[str] = Field(min_length=1, description="the collections to test, as GMT files")
    min_size: PositiveInt = Field(5, description="the fewest measured genes in a set that is tested")
    max_size: PositiveInt = Field(500, description="the most measured genes in a set that is tested")

    def check(self, plan: Plan) -> None:
        for source in self.gene_sets:
            _sets_by_block(source, plan, self)

    def run(self, study: ComparedStudy) -> Tables:
        table = enrichment_table(study.plan, _lists(study), self)
        if table.empty:
            study.notes.append("No gene that was selected is in a gene set, so there is no enrichment to show.")
        return {ENRICHMENT: table}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        table = result.table(ENRICHMENT)
        if table is None or table.empty:
            return None
        blocks: list[Block] = [
            "Hypergeometric tests against the genes that were measured, with Benjamini and Hochberg's adjustment over "
            "every set in a collection. tables/enrichment.csv has them all."
        ]
        # An earlier release's table names no block.
        table = table if "block" in table else table.assign(block=UNNAMED)
        for (name, collection, block), own in table.groupby(["gene_list", "collection", "block"], sort=False):
            count = int((own["adjusted_p"] < 0.05).sum())
            subject = f"{collection} in the {name} list of {counted(own['listed'].iloc[0], 'gene')}{in_block(block)}"
            finding = counted(count, "set") if count else "no set"
            blocks.append(f"{subject}: {finding} below an adjusted p of 0.05.")
            if own["listed"].iloc[0] > 1:
                blocks += _pictures(own, subject, is_significant=count > 0)
        return Section("Enrichment", blocks)


def _pictures(table: pd.DataFrame, subject: str, is_significant: bool) -> list[Block]:
    doubt = "" if is_significant else " None is significant, so a list of random genes could look the same."
    legend = "Labels give the listed genes in a set, out of its measured genes. The colour bar's line is p = 0.05."
    return [
        dot_plot(table[:_IN_DOT_PLOT], f"The leading sets of {subject}. {legend}{doubt}"),
        concept_network(table[:_IN_NETWORK], f"Which genes lie in the leading sets of {subject}.{doubt}"),
    ]


def enrichment_table(plan: Plan, lists: dict[str, list[str]], options: Enrichment) -> pd.DataFrame:
    """Each list's genes of each block, against that block's. P-values are adjusted within a list, block and file."""
    measured = symbols_by_block(plan)
    tables = [pd.DataFrame(columns=["gene_list", "collection"])]
    for source in options.gene_sets:
        collection = re.sub(r"\.gmt.*", "", Path(source).name)
        for block, sets in _sets_by_block(source, plan, options).items():
            columns = set(plan.cohort.blocks.get(block) or measured_genes(plan))
            for name, genes in lists.items():
                if own := [feature_name(block, gene) for gene in genes if gene in columns]:
                    found = enrichment(own, sets, len(measured[block]))
                    tables.append(found.assign(gene_list=name, collection=collection, block=block))
    table = pd.concat(tables[1:] or tables, ignore_index=True)
    return table[list(dict.fromkeys([*tables[0], *table]))]


def _lists(study: ComparedStudy) -> dict[str, list[str]]:
    found = gene_lists(study)
    lists = {
        "signature": kept_genes(found.signature[1].records()) if found.signature else [],
        "consensus": found.consensus,
    }
    for results in study.results.values():
        if scores := [
            pd.DataFrame(result.records[STABILITY.name]) for result in results if STABILITY.name in result.records
        ]:
            total = pd.concat(scores).groupby("feature")["score"].sum()
            lists.setdefault("most stable", total.nlargest(_MOST_STABLE).index.tolist())
    return {name: genes for name, genes in lists.items() if genes}


def _sets_by_block(source: str, plan: Plan, options: Enrichment) -> dict[str, dict[str, list[str]]]:
    """A block with no set to test, such as one of miRNA, is passed over as long as another has some."""
    found = {}
    faults = []
    for block, measured in symbols_by_block(plan).items():
        try:
            found[block] = _testable_sets(source, measured, options)
        except InputError as error:
            faults.append(error)
    if not found:
        raise faults[0]
    return found


def _testable_sets(source: str, measured: list[str], options: Enrichment) -> dict[str, list[str]]:
    sets = read_gene_sets(source, measured)
    sized = {name: genes for name, genes in sets.items() if options.min_size <= len(genes) <= options.max_size}
    if not sized:
        raise InputError(
            f"No set of {source} has from {options.min_size} to {options.max_size} measured genes; the largest has "
            f"{max(map(len, sets.values()))}. Change analyses.enrichment.min_size or max_size."
        )
    return sized
