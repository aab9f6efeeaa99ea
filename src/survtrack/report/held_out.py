"""One model's out-of-fold predictions, in the forms that sections need."""

from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats, Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.times.horizons import since_entry
from survtrack.metrics.calibration import d_calibration, own_survival
from survtrack.metrics.predictions import Predictions
from survtrack.study.calibration.measures import Calibration, calibration
from survtrack.study.results.evidence import RECALIBRATED, Evidence


def featured(result: Evidence) -> list[str]:
    """The models that figures show: the chosen or else the best, beside Cox or its update. `km` only if alone."""
    models = [model for model in result.means.index if model != "km"]
    models.sort(key=lambda model: model != result.chosen)
    beside = [model for model in ("cox", RECALIBRATED) if model in models]
    return list(dict.fromkeys(models[:1] + beside))[:2] or list(result.means.index)


class HeldOut:
    """One prediction for each subject that was ever tested, from the first repeat that tested it.

    A mean over repeats would be an ensemble's prediction, and better calibrated than the model's own.
    `weights` are the sampling weights, or None. Subjects of weight 0 are left out.
    """

    @classmethod
    @lru_cache(8)
    def of(cls, result: Evidence, model: str) -> HeldOut:
        """Sections share one, and with it its refits."""
        return cls(result, model)

    def __init__(self, result: Evidence, model: str) -> None:
        table = result.predictions
        tested = table[table["model"] == model]
        if "weight" in tested:
            tested = tested[tested["weight"] > 0]
        # An id may have several rows, but a group is always tested whole.
        is_first = tested["repeat"] == tested.groupby("group")["repeat"].transform("min")
        self._ranked = tested.filter(["repeat", "fold", "risk", "weight"])
        self._is_first = is_first.to_numpy()
        self.rows = tested[is_first]
        self.y = Outcome.from_frame(self.rows, result.time_unit, result.events.causes)
        self.weights: Floats | None = self.rows["weight"].to_numpy(float) if "weight" in self.rows else None
        self.predicted = Predictions.from_frame(self.rows)
        self.timeline = result.timeline
        self.calibration = lru_cache(self._calibration)
        self.groups = self.rows["group"].to_numpy()
        self.horizons = self.timeline.reported_times.tolist()
        # What happened, on the clock of the `horizons`.
        self.followed = since_entry(self.y) if self.timeline.since_entry else self.y

    @cached_property
    def thirds(self) -> Integers:
        """Of risk, as 0, 1 or 2, among all who were tested in the same split: its model has a scale of its own."""
        return (3 * _places_in_split(self._ranked)[self._is_first]).astype(int)

    def chance_by(self, time: float) -> Floats:
        """Of the event of interest. Under delayed entry, the time counts from each subject's own."""
        return 1 - self.timeline.spared(self.predicted, self.y, np.array([time]))[:, 0]

    def _calibration(self, time: float) -> Calibration:
        """Empty where it is undefined."""
        earlier = self.chance_by(self.timeline.halfway_to(time))
        try:
            return calibration(self.followed, self.chance_by(time), time, self.groups, self.weights, earlier)
        except UndefinedScoreError:
            return Calibration()

    def d_calibration(self) -> tuple[Floats, float]:
        """Follow-up is cut at the horizon, past which the stored curves are coarse.

        Where causes compete, it is of the time to the first event of any kind.
        """
        y = self.y.of_any_cause
        horizon = self.timeline.horizon
        left = np.minimum(y.left, horizon)
        right = np.where(y.left > horizon, np.inf, y.right)
        entry = y.entries
        on_entry, at_left, at_right = (
            own_survival(self.predicted.curves.survival, self.predicted.curves.times, at) for at in (entry, left, right)
        )
        seen = (entry <= horizon) & (on_entry > 0)
        on_entry = np.where(entry == 0, 1.0, on_entry)
        weights = None if self.weights is None else self.weights[seen]
        return d_calibration(at_left[seen] / on_entry[seen], at_right[seen] / on_entry[seen], weights)


def _places_in_split(rows: pd.DataFrame) -> Floats:
    """For each row, the share of its split's weight that has a lower risk. Ties count half."""
    split = ["repeat", "fold"]
    if "weight" not in rows:
        rows = rows.assign(weight=1.0)
    at_each_risk = rows.groupby([*split, "risk"])["weight"].sum()
    by_split = at_each_risk.groupby(split)
    places = (by_split.cumsum() - at_each_risk / 2) / by_split.transform("sum")
    return rows.join(places.rename("place"), on=[*split, "risk"])["place"].to_numpy()
