"""The correlation network of the genes that are associated with the outcome."""

import math
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from survtrack.analyses.genes.network.graph import gene_graph, network_methods
from survtrack.report.blocks import Block, Section
from survtrack.report.figures import GREY, SMALL, add_colour_bar, new_figure, picture
from survtrack.report.importances import shortened
from survtrack.study.results.reading import StudyResult

_MOST_LABELS = 30
_MOST_LINES = 3000
# As shares of the figure's width and height.
_LABEL_SIZE = np.array([0.24, 0.05])


def network_section(result: StudyResult) -> Section | None:
    blocks = [_draw(gene_graph(result, method), method.title()) for method in network_methods(result)]
    advice = (
        "Genes were chosen by the score test on all subjects, so this describes the cohort and validates nothing. "
        "For Cytoscape: survtrack graphml RESULTS --out FILE.graphml"
    )
    return Section("Gene network", [*blocks, advice]) if blocks else None


def _draw(graph: Any, method: str) -> Block:
    degree = {gene: links for gene, links in sorted(graph.degree, key=lambda pair: -pair[1]) if links}
    if not degree:
        return f"No pair of the {len(graph)} associated genes passes the threshold of {method} correlation."
    place = _layout(graph.subgraph(degree))
    figure = new_figure(min(5.5, 3.5 + len(degree) / 30))
    axes = figure.add_subplot()
    points = np.array([place[gene] for gene in degree])
    edges = sorted(graph.edges(data="r"), key=lambda edge: -abs(edge[2]))[:_MOST_LINES]
    lines = [(place[a], place[b]) for a, b, _ in edges]
    styles = ["-" if r > 0 else "--" for *_, r in edges]
    axes.add_collection(LineCollection(lines, colors=GREY, linestyles=styles, linewidths=0.6, alpha=0.4, zorder=1))
    size = np.clip(2000 / len(points), 8, 60)
    # Hubs are drawn last, so that they lie on top.
    dots = axes.scatter(points[::-1, 0], points[::-1, 1], size, [*degree.values()][::-1], cmap="coolwarm", vmin=0)
    add_colour_bar(axes, dots, "Links").set_ticks(MaxNLocator(4, integer=True))
    axes.margins(0.1)
    labelled: list[np.ndarray] = []
    room = _LABEL_SIZE * np.ptp(points, axis=0)
    for gene, point in zip(degree, points, strict=True):
        if len(labelled) < _MOST_LABELS and not any((abs(point - other) < room).all() for other in labelled):
            box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
            axes.annotate(
                shortened(gene, 13), point, (0, 6), textcoords="offset points", ha="center", size=SMALL, bbox=box
            )
            labelled.append(point)
    axes.axis("off")
    caption = (
        f"{method} correlation links {len(degree)} of the {len(graph)} associated genes; the rest are not drawn. "
        f"{len(edges):,} of {graph.number_of_edges():,} links are shown, the strongest first. Dashed ones are negative."
    )
    return picture(figure, caption)


def _layout(graph: Any) -> dict[str, np.ndarray]:
    """Each connected part gets a square that grows with its genes, and the squares fill rows."""
    import networkx as nx

    place: dict[str, np.ndarray] = {}
    x = y = row_height = 0.0
    for part in sorted(map(sorted, nx.connected_components(graph)), key=lambda genes: (-len(genes), genes)):
        side = math.sqrt(len(part))
        if x and x + side > 1.05 * math.sqrt(len(graph)):
            x = 0.0
            y -= row_height
            row_height = 0.0
        numbered = nx.from_numpy_array(nx.to_numpy_array(graph, part))
        found = np.array([*nx.spring_layout(numbered, 2 / side, seed=0).values()])
        # Springs crush a dense core, so distances from the centre are evened out over a disc.
        radius = np.maximum(np.hypot(*found.T), 1e-9)
        found *= (np.sqrt((radius.argsort().argsort() + 1) / len(part)) / radius)[:, None] * (side / 2 - 0.3)
        place |= dict(zip(part, found + np.array([x + side / 2, y - side / 2]), strict=True))
        x += side
        row_height = max(row_height, side)
    return place
