"""One subject's risk grade, curve and drivers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Floats, Integers
from survtrack.core.outcome import Outcome
from survtrack.core.training import Features
from survtrack.explain.columns import final_step
from survtrack.explain.importances import training_set
from survtrack.explain.shapley import shap_values
from survtrack.models.base import SurvivalModel

GRADES = ("low", "medium", "high")
_CURVE_POINTS = 200
_SHAP_TIMES = 20


@dataclass(frozen=True, eq=False)
class SubjectExplanation:
    """With `average_risk`, `shares` add up to `risk`. `over_time` has a row for each of its own times.

    `incidences` is (causes, `times`), for a subject who is event-free at the first time. `training` has the outcomes
    that the model learned from.
    """

    risk: float
    cut_offs: Floats
    percentile: float
    times: Floats
    incidences: Floats
    training: Outcome
    average_risk: float
    shares: pd.Series
    over_time: pd.DataFrame
    values: pd.Series

    @property
    def grade(self) -> str:
        """A risk on a cut-off is medium."""
        return GRADES[1 - int(self.risk < self.cut_offs[0]) + int(self.risk > self.cut_offs[1])]


def explain_subject(
    model: SurvivalModel,
    cohort: Cohort,
    train: Integers,
    subject: Features,
    values: pd.Series,
    times: Floats,
    seed: int = 0,
    given: float | None = None,
    risks: Floats | None = None,
) -> SubjectExplanation:
    """`model` was fitted on the rows `train`, whose risks are cut into thirds unless other `risks` are given.

    Curves run through `times`. They start at `given`, or else when observation began.
    """
    step, data = training_set(model, cohort, train)
    own = final_step(model, subject)[1]
    if risks is None:
        # A forest's risks for its own rows are more spread out than those for new ones.
        forest = step.bagged()
        risks = forest.oob_risk(data) if forest else step.predict(data.features)
    risk = step.predict(own)[0]
    cut_offs = np.quantile(risks, [1 / 3, 2 / 3], method="inverted_cdf")
    y = data.outcome
    start = max(given or 0.0, y.origin)
    grid = np.union1d(np.linspace(start, times.max(), _CURVE_POINTS), times[times > start])
    incidences = step.incidences_given(own, grid, grid[:1]) if start else step.incidences(own, grid)
    at = np.linspace(y.origin, times.max(), _SHAP_TIMES + 1)
    of_risk, of_curve = (shap_values(step, own, data.features, each, seed) for each in (None, at))
    return SubjectExplanation(
        risk=float(risk),
        cut_offs=cut_offs,
        percentile=float(np.mean(risks < risk) + np.mean(risks == risk) / 2),
        times=grid,
        incidences=incidences[0],
        training=y,
        average_risk=float(of_risk.base),
        shares=pd.Series(of_risk.values[0], of_risk.names).sort_values(key=abs, ascending=False),
        over_time=pd.DataFrame(of_curve.values[0].T, at, of_curve.names),
        values=values,
    )
