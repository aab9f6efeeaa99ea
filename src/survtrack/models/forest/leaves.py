"""Each leaf's curve under right censoring: Kaplan-Meier, kept as its steps alone."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array
from survtrack.models.forest.draws import kernel
from survtrack.models.forest.growing import Grown
from survtrack.models.forest.logrank import Exits


class Leaves(NamedTuple):
    """Each node's risk and number of steps; then each step's place in the time grid, and how far the curve falls.

    Risk is the cumulative hazard summed over the grid.
    """

    risk: Array
    n_steps: Array
    slot: Array
    drop: Array


@kernel
def product_limit_leaves(grown: Grown, exits: Exits, n_times: int) -> Leaves:
    members = grown.members
    weights = grown.member_weights
    risk = np.zeros(len(grown.skip), np.float32)
    n_steps = np.zeros(len(grown.skip), np.uint32)
    slots = np.empty(len(members), np.uint32)
    drops = np.empty(len(members), np.float32)
    step = 0
    for node in range(len(grown.skip)):
        if grown.skip[node]:
            continue
        first = grown.start[node]
        last = grown.stop[node] - 1
        at_risk = 0.0
        for i in range(first, last + 1):
            at_risk += weights[i]
        first_step = step
        survival = 1.0
        total = 0.0
        events = 0.0
        leaving = 0.0
        for i in range(first, last + 1):
            slot = np.int64(exits.slot[members[i]])
            events += weights[i] * exits.event[members[i]]
            leaving += weights[i]
            if i < last and exits.slot[members[i + 1]] == slot:
                continue
            hazard = events / max(at_risk, leaving)
            # Written always and kept only after an event, which spares a branch that cannot be foreseen.
            slots[step] = slot - 1
            drops[step] = survival * hazard
            step += events > 0
            survival *= 1 - hazard
            total += hazard * (n_times - slot + 1)
            at_risk = at_risk - leaving
            events = 0.0
            leaving = 0.0
        risk[node] = total
        n_steps[node] = step - first_step
    return Leaves(risk, n_steps, slots[:step].copy(), drops[:step].copy())
