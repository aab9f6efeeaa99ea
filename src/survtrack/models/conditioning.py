"""Risks for someone who is still event-free at a later time."""

from collections.abc import Callable

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.training import Features

_LEAST_CHANCE = 1e-9


def conditional_incidences(
    incidences: Callable[[Features, Floats], Floats], features: Features, times: Floats, given: Floats
) -> Floats:
    """(F(t) - F(given)) / S(given), as (subjects, causes, times). It is 0 up to `given`."""
    if len(given) not in (1, len(features)):
        raise InputError(f"`given` must be one time, or one for each of the {len(features)} subjects.")
    if given.min() >= times.max():
        raise InputError(f"Times count from time zero, so ask for one after the given time, {given.min():g}.")
    later = incidences(features, times)
    starts = np.broadcast_to(given, len(features))
    already = np.empty(later.shape[:2])
    for start in np.unique(given):
        already[starts == start] = incidences(features[starts == start], np.array([start]))[:, :, 0]
    free = 1 - already.sum(axis=1)
    if (free < _LEAST_CHANCE).any():
        row = int(free.argmin())
        raise InputError(
            f"Data row {row + 1} has no predicted chance of being event-free at {starts[row]:g}. Give an earlier time."
        )
    return np.clip((later - already[:, :, None]) / free[:, None, None], 0.0, 1.0)
