"""Gene sets that hold more of a list's genes than chance would put there."""

from survtrack.report.blocks import Block, Section
from survtrack.report.enrichment_figures import concept_network, dot_plot
from survtrack.study.results.reading import StudyResult

ORDER = 58

_IN_DOT_PLOT, _IN_NETWORK = 12, 6


def section(result: StudyResult) -> Section | None:
    table = result.table("enrichment")
    if table is None or table.empty:
        return None
    blocks: list[Block] = [
        "Hypergeometric tests against the genes that were measured, with Benjamini and Hochberg's adjustment over "
        "every set in a collection. tables/enrichment.csv has them all."
    ]
    for (name, collection), own in table.groupby(["gene_list", "collection"], sort=False):
        count = int((own["adjusted_p"] < 0.05).sum())
        subject = f"{collection} in the {name} list of {own['listed'].iloc[0]:,}"
        finding = f"{count} set{'s' * (count > 1)}" if count else "no set"
        blocks += [
            f"{subject}: {finding} below an adjusted p of 0.05.",
            dot_plot(own[:_IN_DOT_PLOT], f"The leading sets of {subject}. Labels and dot sizes count the genes found."),
            concept_network(own[:_IN_NETWORK], f"Which genes lie in the leading sets of {subject}."),
        ]
    return Section("Enrichment", blocks)
