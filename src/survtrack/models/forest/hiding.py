"""How coarse a forest must be for no training subject to be made out in it.

Small leaves remember their subjects: the peaks of such a forest's hazard lie at their columns, even on a time grid.
Under the limits here, a search for peaks ends at a subject about as often as it would by chance.
"""

import math
from typing import NamedTuple, Self

from survtrack.core.privacy import rows_of_enough_subjects, subject_codes
from survtrack.core.training import TrainingSet

_SUBJECTS_IN_A_LEAF = 25
_EVENTS_IN_A_LEAF = 4


class Hiding(NamedTuple):
    """`events_a_row` counts a subject's event once, however many rows have it."""

    smallest_leaf: int
    events_a_row: float

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        subjects = subject_codes(len(data), data.groups)
        subjects_a_row = (subjects.max() + 1) / len(data)
        events_a_row = data.outcome.event.mean() * subjects_a_row
        rows = max(_SUBJECTS_IN_A_LEAF / subjects_a_row, _EVENTS_IN_A_LEAF / events_a_row)
        return cls(max(math.ceil(rows), rows_of_enough_subjects(len(data), data.groups)), events_a_row)

    def most_pieces(self, leaf: int) -> int:
        """A leaf of so many rows then has about one event in each piece of time."""
        return round(leaf * self.events_a_row)


def are_hidden(data: TrainingSet, leaf: int, pieces: int | None) -> bool:
    """Whether the subjects are, in a forest whose leaves have so many rows and pieces of time."""
    if pieces is None or leaf < _SUBJECTS_IN_A_LEAF:
        return False
    hiding = Hiding.of(data)
    return leaf >= hiding.smallest_leaf and pieces <= hiding.most_pieces(leaf)
