"""One model's out-of-fold predictions, in the forms that sections need."""

import contextlib
from functools import cached_property, lru_cache

import numpy as np

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.metrics.calibration import Ratio, calibration_slope, d_calibration, observed_over_expected, own_survival
from survtrack.metrics.predictions import Predictions
from survtrack.study.results.reading import StudyResult


def featured(result: StudyResult) -> list[str]:
    """The models that figures show: the chosen or else the best, and Cox beside it. `km` only if it stands alone."""
    models = [model for model in result.means.index if model != "km"]
    models.sort(key=lambda model: model != result.chosen)
    return list(dict.fromkeys(models[:1] + (["cox"] if "cox" in models else []))) or list(result.means.index)


class HeldOut:
    """From the first repeat, in which each subject is predicted once."""

    @classmethod
    @lru_cache(8)
    def of(cls, result: StudyResult, model: str) -> "HeldOut":
        """Sections share one, and with it its bootstraps."""
        return cls(result, model)

    def __init__(self, result: StudyResult, model: str) -> None:
        self.y, self.rows = result.held_out(model)
        self.predicted = Predictions.from_frame(self.rows)
        self.timeline = result.timeline
        self.calibration = lru_cache(self._calibration)
        self.groups = self.rows["group"].to_numpy()
        # The taus at which calibration is judged.
        self.horizons = [tau for tau in self.timeline.taus if tau <= self.timeline.horizon] or [self.timeline.horizon]

    @cached_property
    def thirds(self) -> Integers:
        """Of risk, as 0, 1 or 2, within each fold: its model has a scale of its own."""
        risks = self.rows.groupby("fold")["risk"]
        return (3 * (risks.rank() - 0.5) / risks.transform("size")).astype(int).to_numpy()

    def survival(self, times: Floats) -> Floats:
        return self.predicted.survival_at(times)

    def chance_by(self, time: float) -> Floats:
        return 1 - self.survival(np.array([time]))[:, 0]

    def _calibration(self, time: float) -> dict[str, Ratio]:
        """Those of `slope` and `observed/expected` that are defined."""
        found = {}
        for name, measure in (("slope", calibration_slope), ("observed/expected", observed_over_expected)):
            with contextlib.suppress(UndefinedScoreError):
                found[name] = measure(self.y, self.chance_by(time), time, self.groups)
        return found

    def d_calibration(self) -> tuple[Floats, float]:
        """Follow-up is cut at the horizon, past which the stored curves are coarse."""
        y = self.y
        horizon = self.timeline.horizon
        left = np.minimum(y.left, horizon)
        right = np.where(y.left > horizon, np.inf, y.right)
        entry = np.zeros(len(y)) if y.entry is None else y.entry
        on_entry, at_left, at_right = (
            own_survival(self.predicted.survival, self.predicted.times, at) for at in (entry, left, right)
        )
        seen = (entry <= horizon) & (on_entry > 0)
        on_entry = np.where(entry == 0, 1.0, on_entry)
        return d_calibration(at_left[seen] / on_entry[seen], at_right[seen] / on_entry[seen])
