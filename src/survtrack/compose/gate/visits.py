"""The gate sees a marker's last value. Its earlier ones reach the model too."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survtrack.compose.gate.gate import Admission, Gate
from survtrack.core.history import HISTORY, Pasts
from survtrack.prepare.history import HistoryPreparer


def admit_with_visits(gate: Gate, rows: pd.DataFrame) -> Admission:
    admitted = gate.admit(rows)
    preparer = gate.preparer
    if gate.allowed.allow_shift or not isinstance(preparer, HistoryPreparer):
        return admitted
    pasts = Pasts.of(rows[HISTORY])
    problems = admitted.problems.copy()
    for place, name in enumerate(preparer.numeric_):
        if name in preparer.mixed_models_:
            measured = pasts.measured(name)
            is_far = (measured.values < gate.profile.low[place]) | (measured.values > gate.profile.high[place])
            for at in np.flatnonzero(is_far):
                row = measured.rows[at]
                problem = f"{name} was {measured.values[at]:.6g} at an earlier visit, far outside training"
                problems[row] = problems[row] or problem
    return replace(admitted, problems=problems)
