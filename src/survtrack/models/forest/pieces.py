"""The time grid of a forest's leaves.

A leaf that kept its events' own times would name its subjects, and the leaves of many trees would together give each
one's columns. So a leaf keeps only how far its curve falls in each piece of time, and a piece holds many events.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.curve import SurvivalCurve
from survtrack.core.privacy import run_ends


class Pooling(NamedTuple):
    """For each of the cohort's spans of time: its `piece`, and what a hazard there adds to a leaf's risk.

    That is the number of spans from there on, averaged over the piece so that it tells no span from another.
    """

    piece: Array
    worth: Floats

    @classmethod
    def of(cls, last_spans: Integers) -> Self:
        sizes = np.diff(last_spans, prepend=-1)
        worth = last_spans[-1] + 1 - last_spans + (sizes - 1) / 2
        return cls(np.arange(len(sizes), dtype=np.uint32).repeat(sizes), worth.repeat(sizes))


def last_spans_of(events: Array, most_pieces: int | None, fewest_events: int) -> Integers:
    """Given each span's number of events, the span with which each piece ends."""
    if most_pieces is None:
        return np.arange(len(events))
    return run_ends(events, max(events.sum() // most_pieces, fewest_events))


@dataclass(frozen=True, eq=False)
class Pieces:
    """Within each piece, up to its time in `ends`, every leaf's curve falls in step with the cohort's `curve`."""

    curve: SurvivalCurve
    ends: Floats

    def fallen(self, times: Floats) -> Floats:
        """(pieces, times): the share of a piece's fall that has come by each time."""
        before, fall = self._levels()
        return np.clip((before - self.curve.survival(times)) / fall, 0, 1)

    def lost(self, taus: Floats) -> Floats:
        """(pieces, taus): the area under `fallen`."""
        before, fall = self._levels()
        ends = self.ends[:, None]
        begins = np.vstack(([0.0], ends[:-1]))
        reached = np.clip(taus, begins, ends)
        areas = self.curve.rmst(np.hstack((begins, reached)))
        within = before * (reached - begins) - (areas[:, 1:] - areas[:, :1])
        return np.clip(within / fall, 0, reached - begins) + np.maximum(taus - ends, 0)

    def _levels(self) -> tuple[Floats, Floats]:
        """As columns: where the cohort's curve stands as each piece begins, and how far it falls."""
        levels = np.append(1.0, self.curve.survival(self.ends))[:, None]
        return levels[:-1], np.maximum(levels[:-1] - levels[1:], np.finfo(float).tiny)
