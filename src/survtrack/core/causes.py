"""Labels of events, as the event of interest, competing causes, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Flags, Integers
from survtrack.core.errors import InputError, listed, suggestion

ILLNESS_AND_DEATH = ("illness", "death without illness")
TRANSITIONS = (*ILLNESS_AND_DEATH, "death after illness")
MOST_CAUSES = 10
# A competing cause with fewer events gets no covariates.
FEWEST_EVENTS_FOR_COLUMNS = 5


@dataclass(frozen=True, eq=False)
class CauseCodes:
    """`names` begin with the event of interest. `competing` is each subject's place among them, or 0."""

    names: tuple[str, ...]
    is_event: Flags
    competing: Integers

    @classmethod
    def read(cls, cause: ArrayLike, event: Any, censored: Any) -> Self:
        import pandas as pd

        codes, distinct = pd.factorize(np.asarray(cause, object).ravel())
        if (codes < 0).any():
            raise InputError(f"The cause is missing at position {listed(np.flatnonzero(codes < 0))}.")
        labels = [_as_text(label) for label in distinct]
        events, none = ([_as_text(label) for label in np.asarray(own, object).ravel()] for own in (event, censored))
        if set(events) & set(none) or not set(events) & set(labels):
            raise InputError(
                f"`cause` holds {listed(sorted(labels))}. Give one of them, other than `censored`, as `event`."
            )
        others = sorted(set(labels) - {*events, *none})
        # The default code is absent, so the label for no event would pass for a cause.
        if none == ["0"] and "0" not in labels and others:
            raise InputError(
                f"`cause` holds {listed(sorted(labels))}. Give `censored`: a label, or [] if all had an event."
            )
        if len(others) >= MOST_CAUSES:
            raise InputError(f"There are {len(others) + 1} causes, and {MOST_CAUSES} is the most. Merge the rare ones.")
        places = np.array([others.index(label) + 1 if label in others else 0 for label in labels])
        return cls((" or ".join(events), *others), np.isin(labels, events)[codes], places[codes])


def place_of_cause(cause: Any, names: Sequence[str] | None) -> int:
    """None stands for the event of interest."""
    if cause is None:
        return 0
    if names is None:
        raise InputError("There is one kind of event, so give no `cause`.")
    if _as_text(cause) not in names:
        raise InputError(f"There is no cause {cause!r}. {suggestion(_as_text(cause), list(names))}")
    return names.index(_as_text(cause))


def _as_text(label: Any) -> str:
    """2 and 2.0 are one label, as are True and 1."""
    is_number = isinstance(label, float | np.floating | bool | np.bool_)
    return str(int(label)) if is_number and label % 1 == 0 else str(label)
