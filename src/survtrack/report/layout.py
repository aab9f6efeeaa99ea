"""Fits each panel's axes, with their labels and legend, into the panel.

Matplotlib's constrained layout measures every label twice and then draws the figure twice, which took most of a
report's time. Here the usual panel is measured once.
"""

import textwrap

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure, FigureBase, SubFigure
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator
from matplotlib.transforms import Bbox, BboxTransform

# Lengths are in points.
_PADDING = 5
_LEAST_SIDE_MARGIN = 12
_LEAST_AXES_SIDE = 20
# Axes that change size by more than this share move their labels enough to be measured again.
_SETTLED = 0.12
_MOST_PASSES = 3


def panels_of(figure: Figure) -> list[Figure | SubFigure]:
    return [*figure.subfigs] or [figure]


def legend_height(panel: FigureBase, renderer: RendererBase) -> float:
    return max((legend.get_window_extent(renderer).height + _PADDING for legend in panel.legends), default=0.0)


def fit_panel(panel: Figure | SubFigure, foot: float, renderer: RendererBase) -> None:
    """The panel's axes move and stretch as one block, and leave `foot` free for a legend."""
    every_axes = panel.axes
    for axes in every_axes:
        _fix_tick_counts(axes)
    headings = {
        text: text.get_text() for axes in every_axes for text in (axes.title, axes.xaxis.label, axes.yaxis.label)
    }
    room = panel.bbox.padded(-_PADDING)
    first = _block(panel)
    _move(panel, Bbox.from_extents(first.x0, first.y0 + foot, first.x1, first.y1))
    for _ in range(_MOST_PASSES):
        for axes in every_axes:
            across = axes.bbox.width + _LEAST_SIDE_MARGIN
            _wrap(axes.title, headings[axes.title], across, renderer)
            _wrap(axes.xaxis.label, headings[axes.xaxis.label], across, renderer)
            _wrap(
                axes.yaxis.label, headings[axes.yaxis.label], (1 - _SETTLED) * axes.bbox.height + 2 * _PADDING, renderer
            )
        block = _block(panel)
        measured = [axes.get_tightbbox(renderer, for_layout_only=True) for axes in every_axes]
        labelled = Bbox.union([box for box in measured if box is not None])
        left = room.x0 + max(block.x0 - labelled.x0, _LEAST_SIDE_MARGIN)
        right = room.x1 - max(labelled.x1 - block.x1, _LEAST_SIDE_MARGIN)
        bottom = room.y0 + foot + block.y0 - labelled.y0
        top = room.y1 - (labelled.y1 - block.y1)
        target = Bbox.from_bounds(
            left, bottom, max(right - left, _LEAST_AXES_SIDE), max(top - bottom, _LEAST_AXES_SIDE)
        )
        _move(panel, target)
        if abs(target.width / block.width - 1) < _SETTLED and target.height / block.height > 1 - _SETTLED:
            return


def _block(panel: Figure | SubFigure) -> Bbox:
    return Bbox.union([axes.bbox for axes in panel.axes])


def _move(panel: Figure | SubFigure, target: Bbox) -> None:
    move = BboxTransform(_block(panel), target) + panel.transSubfigure.inverted()
    for axes in panel.axes:
        axes.set_position(axes.bbox.frozen().transformed(move))


def _fix_tick_counts(axes: Axes) -> None:
    """Left to itself, matplotlib would choose other ticks once the axes had been measured and resized."""
    for axis in (axes.xaxis, axes.yaxis):
        locator = axis.get_major_locator()
        if isinstance(locator, AutoLocator):
            locator.set_params(nbins=5)


def _wrap(text: Text, words: str, room: float, renderer: RendererBase) -> None:
    if not words:
        return
    text.set_text(words)
    extent = text.get_window_extent(renderer)
    length = extent.height if text.get_rotation() else extent.width
    if length > room:
        lines = words.splitlines()
        letters = max(int(0.95 * max(map(len, lines)) * room / length), 8)
        text.set_text("\n".join(textwrap.fill(line, letters) for line in lines))
