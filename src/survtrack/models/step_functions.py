"""Curves in the form that scikit-survival gives them."""

import numpy as np
from sksurv.functions import StepFunction

from survtrack.core.arrays import Array, Floats


def step_functions(times: Floats, curves: Floats) -> Array:
    """An array with a function of time for each row. Past the last time, each stays level."""
    functions = np.empty(len(curves), object)
    functions[:] = [StepFunction(times, curve, domain=(0, np.inf)) for curve in curves]
    return functions
