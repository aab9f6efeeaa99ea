"""Write a study's gene correlation network as GraphML, which Cytoscape opens."""

import argparse
import io
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a results folder")
    parser.add_argument("--out", metavar="FILE.graphml", type=Path, required=True)
    parser.add_argument("--method", choices=("pearson", "spearman"), help="default: pearson, if the study has it")


def execute(options: argparse.Namespace) -> None:
    import networkx as nx

    from survtrack.analyses.genes.network.graph import gene_graph, network_methods
    from survtrack.core.output.writing import write_whole
    from survtrack.study.results.destinations import check_out, is_gene_network
    from survtrack.study.results.reading import load_results

    result = load_results(options.folder)
    buffer = io.BytesIO()
    check_out(options.out, is_gene_network, result.manifest.config.model_dump())
    graph = gene_graph(result, options.method or [*network_methods(result), "pearson"][0])
    nx.write_graphml(graph, buffer)
    write_whole(options.out, buffer.getvalue())
    print(f"Wrote {len(graph):,} genes and {graph.number_of_edges():,} links to {options.out}.")
