"""Risks of the competing causes that fit beside a given risk of the event of interest."""

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.kernels import compiled


@compiled()
def competing_incidences(
    incidence: Floats, ratios: Floats, at_steps: Floats, at_times: Floats, step: Integers
) -> Floats:
    """(subjects, competing causes, times): dF_k = S dH_k, where S is 1 less every risk so far.

    `incidence` is that of interest at fixed steps, from before time 0 to the end of follow-up. H_k is a subject's
    `ratios` times a baseline, which is given `at_steps` and `at_times`. Each time lies in the `step` of that number.

    Those who will yet have the event of interest are spoken for. So a step takes its S dH as a rate out of the `room`
    that they leave, and the risks can neither pass 1 together nor have to fall.
    """
    n, causes = ratios.shape
    n_steps = incidence.shape[1] - 1
    result = np.empty((n, causes, len(step)))
    so_far = np.zeros((n_steps + 1, causes))
    rates = np.zeros(n_steps + 1)
    for i in range(n):
        room = 1 - incidence[i, -1]
        for s in range(n_steps):
            total = 0.0
            for k in range(causes):
                total += ratios[i, k] * (at_steps[k, s + 1] - at_steps[k, s])
            rates[s] = 0.0
            if total > 0 and room > 0:
                free = room + incidence[i, -1] - (incidence[i, s] + incidence[i, s + 1]) / 2
                lost = -room * np.expm1(-total * max(free / room, 1.0))
                room -= lost
                rates[s] = lost / total
            for k in range(causes):
                so_far[s + 1, k] = so_far[s, k] + rates[s] * ratios[i, k] * (at_steps[k, s + 1] - at_steps[k, s])
        for k in range(causes):
            for t, s in enumerate(step):
                result[i, k, t] = min(so_far[s, k] + rates[s] * ratios[i, k] * (at_times[k, t] - at_steps[k, s]), 1.0)
    return result
