"""Each leaf's curve under right censoring: Kaplan-Meier, kept as its fall in each piece of time that has any."""

from typing import NamedTuple

import numpy as np

from survtrack.core.arrays import Array
from survtrack.models.forest.pieces import Pooling
from survtrack.stats.trees.draws import kernel
from survtrack.stats.trees.growing import Grown
from survtrack.stats.trees.logrank import Exits


class Leaves(NamedTuple):
    """Each node's risk and number of steps; then each step's piece of time, and how far the curve falls in it.

    Risk is the cumulative hazard summed over the cohort's spans of time.
    """

    risk: Array
    n_steps: Array
    slot: Array
    drop: Array


@kernel
def product_limit_leaves(grown: Grown, exits: Exits, pooling: Pooling) -> Leaves:
    members = grown.members
    weights = grown.member_weights
    risk = np.zeros(len(grown.skip), np.float32)
    n_steps = np.zeros(len(grown.skip), np.uint32)
    slots = np.empty(len(members) + 1, np.uint32)
    drops = np.empty(len(members) + 1, np.float32)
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
        latest_piece = np.int64(-1)
        fallen = 0.0
        for i in range(first, last + 1):
            slot = np.int64(exits.slot[members[i]])
            events += weights[i] * exits.event[members[i]]
            leaving += weights[i]
            if i < last and exits.slot[members[i + 1]] == slot:
                continue
            hazard = events / max(at_risk, leaving)
            span = np.uint64(slot - (slot > 0))
            piece = np.int64(pooling.piece[span])
            # Written always and kept only after an event, which spares a branch that cannot be foreseen.
            is_new = piece != latest_piece
            fallen = fallen * (not is_new) + survival * hazard
            place = np.uint64(step - (not is_new))
            slots[place] = piece
            drops[place] = fallen
            is_kept = is_new & (events > 0)
            step += is_kept
            latest_piece = piece if is_kept else latest_piece
            survival *= 1 - hazard
            total += hazard * pooling.worth[span]
            at_risk = at_risk - leaving
            events = 0.0
            leaving = 0.0
        risk[node] = total
        n_steps[node] = step - first_step
    return Leaves(risk, n_steps, slots[:step].copy(), drops[:step].copy())
