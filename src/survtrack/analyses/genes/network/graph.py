"""A study's gene correlation network as a graph."""

from typing import TYPE_CHECKING

from survtrack.analyses.genes.network.tables import GENE_NETWORK_EDGES, GENE_NETWORK_NODES
from survtrack.core.errors import InputError
from survtrack.study.results.reading import StudyResult

if TYPE_CHECKING:
    import networkx as nx


def network_methods(result: StudyResult) -> list[str]:
    """The correlations for which the study has a network, with or without links."""
    if result.table(GENE_NETWORK_NODES) is None:
        return []
    options = result.manifest.config.analyses.get("gene_network")
    methods = options.get("methods", "pearson") if isinstance(options, dict) else "pearson"
    return [method for method in ("pearson", "spearman") if method in methods]


def gene_graph(result: StudyResult, method: str) -> nx.Graph:
    """Nodes carry `p_value` and `degree`, and edges their correlation `r`."""
    import networkx as nx

    nodes = result.table(GENE_NETWORK_NODES)
    edges = result.table(GENE_NETWORK_EDGES)
    if nodes is None or edges is None or method not in network_methods(result):
        raise InputError(
            f"{result.folder} has no {method} network. Run its study, on omics, with "
            f"analyses.gene_network.methods={method}."
        )
    graph = nx.Graph()
    graph.add_nodes_from((node.gene, {"name": node.gene, "p_value": node.p_value}) for node in nodes.itertuples())
    graph.add_edges_from((e.source, e.target, {"r": e.r}) for e in edges[edges["method"] == method].itertuples())
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    return graph
