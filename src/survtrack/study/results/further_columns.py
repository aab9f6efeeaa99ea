"""Columns of a table of predictions that are there only on request."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.metrics.curves import at_times
from survtrack.study.results.saved_model import Predicted, SavedModel


@dataclass(frozen=True)
class FurtherColumns:
    intervals: bool = False
    median: bool = False

    def check(self, saved: SavedModel, given: float | None) -> None:
        if given is not None and (self.intervals or self.median):
            raise InputError("--intervals and --median are for subjects at time zero. Leave them out, or --given.")
        if self.intervals:
            saved.pipeline.whole_equation().require_intervals()

    def added_to(
        self, predicted: Predicted, saved: SavedModel, table: Any, times: Floats, unit: str | None
    ) -> Predicted:
        """95% limits are of survival, or where events compete of the risk of the one of interest."""
        if not (self.intervals or self.median):
            return predicted
        model = saved.pipeline
        features = saved.gate.admit(table).features
        parts = []
        if self.intervals:
            low, high = model.predict_interval(features, saved.own_times(times, unit))
            name, limits = ("incidence", (low, high)) if model.causes_ else ("survival", (1 - high, 1 - low))
            parts += [at_times(f"{name}_{end}", times, own) for end, own in zip(("low", "high"), limits, strict=True)]
        if self.median:
            own_per_asked = saved.own_times(times, unit).max() / times.max() if times.any() else 1.0
            parts.append(pd.DataFrame({"median": model.predict_median(features) / own_per_asked}))
        further = pd.concat(parts, axis=1)
        further.loc[predicted.table["problem"] != ""] = np.nan
        remarks = ["imputed", "problem"]
        joined = pd.concat([predicted.table.drop(columns=remarks), further, predicted.table[remarks]], axis=1)
        return replace(predicted, table=joined)
