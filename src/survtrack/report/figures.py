"""One look for every figure.

A figure is made of panels, each narrow enough to be read on a phone. It is drawn once, and a page sets its panels
side by side or stacks them, as there is room.
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import matplotlib as mpl
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure, SubFigure, SubplotParams

from survtrack.report.blocks import Panel, Picture
from survtrack.report.layout import fit_panel, legend_height, panels_of

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#000000")
GREY = "#6b7280"
# The least size of type, in points. On a phone it is 9 pixels high.
SMALL = 8
# In that type, with room to spare.
LETTERS_PER_INCH = 14

# A panel's width in inches, by how many stand in a row.
_WIDTHS = {1: 4.4, 2: 4.4, 3: 3.3}
_POINTS_PER_INCH = 72
_NOTEBOOK_DPI = 130
_LETTERS_OF_A_LEGEND_KEY = 7
_SVG = "{http://www.w3.org/2000/svg}"

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    # A fixed height spares the search for one that clears the labels.
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "legend.columnspacing": 1.2,
    "legend.fontsize": SMALL,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "survtrack",
    # A dollar sign in a user's column name is not mathematics.
    "text.parse_math": False,
}


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # Labels stay text in the SVG, so the browser's fonts draw the letters that matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(height: float) -> Figure:
    """Of one panel. The height is in inches, without any legend."""
    return _sized(1, 1, height)


def new_panels(count: int, height: float) -> tuple[Figure, list[SubFigure]]:
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    figure = _sized(across, down, height)
    places = figure.add_gridspec(down, across)
    return figure, [figure.add_subfigure(places[place]) for place in range(count)]


def new_axes(count: int, height: float, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    """A panel for each. All keep their own labels, since a page may stack them."""
    figure, panels = new_panels(count, height)
    first = panels[0].add_subplot()
    return figure, [first, *(panel.add_subplot(sharey=first if share_y else None) for panel in panels[1:])]


def add_legend(axes: Axes, handles: Sequence[Artist] = (), labels: Sequence[str] = ()) -> None:
    """At the foot of the panel, where it hides nothing. By default, of all that has a label."""
    if not handles:
        handles, labels = axes.get_legend_handles_labels()
    if not handles:
        return
    panel = axes.figure
    letters = int(LETTERS_PER_INCH * panel.bbox.width / panel.dpi)
    columns = max(letters // (max(map(len, labels)) + _LETTERS_OF_A_LEGEND_KEY), 1)
    wrapped = [textwrap.fill(label, letters - _LETTERS_OF_A_LEGEND_KEY) for label in labels]
    panel.legend(handles, wrapped, loc="lower center", ncols=columns, borderaxespad=0.2)


def add_colour_bar(axes: Axes, colours: ScalarMappable, label: str) -> Colorbar:
    """Above the axes, which leaves them the panel's width."""
    inch = axes.figure.dpi / axes.bbox.height
    place = axes.inset_axes((0.15, 1 + 0.08 * inch, 0.7, 0.1 * inch))
    place.tick_params(labelsize=SMALL)
    return Colorbar(place, colours, location="top", label=label)


def picture(figure: Figure, caption: str) -> Picture:
    panels = panels_of(figure)
    measuring = RendererSVG(*figure.bbox.size, io.StringIO())
    foot = max(legend_height(panel, measuring) for panel in panels)
    figure.set_figheight(figure.get_figheight() * (1 + foot / panels[0].bbox.height))
    buffer = io.StringIO()
    drawing = RendererSVG(*figure.bbox.size, buffer, metadata={"Date": None, "Creator": None})
    width, height = figure.get_size_inches()
    # Measuring with the renderer that draws lets it keep each label's size.
    renderer: Any = MixedModeRenderer(figure, width, height, _POINTS_PER_INCH, drawing)
    for panel in panels:
        fit_panel(panel, foot, renderer)
    figure.draw(renderer)
    drawing.finalize()
    svg = buffer.getvalue()
    parts = _cut_apart(svg, figure) if len(panels) > 1 else [Panel(svg, *figure.bbox.size)]
    across = round(figure.bbox.width / panels[0].bbox.width)
    figure.set_dpi(_NOTEBOOK_DPI)
    return Picture(caption, svg, parts, across, figure)


def time_label(unit: str | None) -> str:
    return f"Time ({unit})" if unit else "Time"


def _sized(across: int, down: int, height: float) -> Figure:
    """The margins are a first guess at those of the usual panel."""
    width = _WIDTHS[across]
    margins = SubplotParams(left=0.6 / width, right=1 - 0.25 / width, bottom=0.45 / height, top=1 - 0.25 / height)
    # `savefig` takes the resolution that a figure was made with, and an SVG is laid out in points.
    figure = Figure(figsize=(across * width, down * height), dpi=_NOTEBOOK_DPI, subplotpars=margins)
    figure.set_dpi(_POINTS_PER_INCH)
    return figure


def _cut_apart(svg: str, figure: Figure) -> list[Panel]:
    whole = ElementTree.fromstring(svg)
    groups = [group for group in whole.iter(f"{_SVG}g") if group.get("id", "").startswith("subfigure_")]
    parts = []
    for panel, group in zip(figure.subfigs, groups, strict=True):
        box = panel.bbox
        view = f"{box.x0:g} {figure.bbox.height - box.y1:g} {box.width:g} {box.height:g}"
        part = ElementTree.Element(whole.tag, width=f"{box.width:g}pt", height=f"{box.height:g}pt", viewBox=view)
        part.extend([_borrowed_definitions(whole, group), group])
        parts.append(Panel(ElementTree.tostring(part, "unicode"), box.width, box.height))
    return parts


def _borrowed_definitions(whole: ElementTree.Element, group: ElementTree.Element) -> ElementTree.Element:
    """The style, and the markers and clipping paths that a panel uses but that stand elsewhere in the figure."""
    values = " ".join(value for element in group.iter() for value in element.attrib.values())
    lacking = set(re.findall(r"#(\w+)", values)) - {element.get("id") for element in group.iter()}
    definitions = ElementTree.Element(f"{_SVG}defs")
    definitions.extend(whole.findall(f".//{_SVG}style"))
    definitions.extend([own for own in whole.findall(f".//{_SVG}defs/*") if own.get("id") in lacking])
    return definitions
