"""The tables of the gene network."""

from survtrack.core.tables import TableSpec

GENE_NETWORK_NODES = TableSpec("gene_network_nodes", ["gene", "p_value"], per_subject=False)
GENE_NETWORK_EDGES = TableSpec("gene_network_edges", ["method", "source", "target", "r"], per_subject=False)
