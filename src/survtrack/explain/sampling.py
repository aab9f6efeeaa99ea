"""Shapley values of any prediction, by walking from background rows to the row that is explained."""

from collections.abc import Callable

import numpy as np

from survtrack.core.arrays import Floats, Integers

_VALUES_AT_ONCE = 1 << 21


def sampled_shapley(
    predict: Callable[[Floats], Floats],
    values: Floats,
    background: Floats,
    unit: Integers,
    draw_order: Callable[[], Integers],
) -> tuple[Floats, Floats]:
    """Values (rows, units, outputs) and base values. `predict` gives (rows, outputs).

    From each background row, units take the explained row's values one at a time, in a drawn order and then in
    its reverse, and each is credited with the change. So the values always add up, and are exact for a
    prediction with no interaction among more than two units.
    """
    orders = np.array([draw_order() for _ in background])
    places = np.argsort(np.concatenate((orders, orders[:, ::-1])), axis=1)
    starts = np.concatenate((background, background))
    n_units = orders.shape[1]
    at_start = predict(starts)
    at_end = predict(values)
    shares = np.zeros((len(values), n_units, at_end.shape[1]))
    walks_at_once = max(_VALUES_AT_ONCE // (n_units * values.shape[1]), 1)
    for first in range(0, len(starts), walks_at_once):
        walks = slice(first, first + walks_at_once)
        place = places[walks]
        is_taken = place[:, None, unit] < np.arange(1, n_units)[:, None]
        along = np.empty((len(place), n_units + 1, at_end.shape[1]))
        along[:, 0] = at_start[walks]
        for row, own in enumerate(values):
            if n_units > 1:
                mixed = np.where(is_taken, own, starts[walks, None]).reshape(-1, len(own))
                along[:, 1:-1] = predict(mixed).reshape(len(place), n_units - 1, -1)
            along[:, -1] = at_end[row]
            shares[row] += np.take_along_axis(np.diff(along, axis=1), place[:, :, None], axis=1).sum(axis=0)
    return shares / len(starts), at_start.mean(axis=0)
