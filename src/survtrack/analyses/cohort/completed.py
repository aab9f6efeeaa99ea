"""A cohort's clinical columns with their gaps filled many times over, for inference. No prediction uses these."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.core.training import TrainingSet
from survtrack.models.cox.partial_likelihood import PartialLikelihood
from survtrack.prepare.columns import holds_numbers, labels
from survtrack.prepare.preparer import Preparer
from survtrack.stats.imputation import Gap, imputations


@dataclass(frozen=True, eq=False)
class Completed:
    """`data` has every row, and stand-ins at its `gaps`. A missing label is no level of its own."""

    data: TrainingSet
    references: dict[str, str]
    gaps: list[Gap]
    count: int
    seed: int

    @classmethod
    def of(cls, cohort: Cohort, count: int, seed: int) -> Self:
        clinical = cohort.features.drop(columns=list(cohort.omics))
        is_missing = clinical.isna()
        filled = clinical.copy()
        for name in clinical.columns[~holds_numbers(clinical)]:
            own = pd.Series(labels(clinical[name]), clinical.index).astype(str)
            is_missing[name] = own == ""
            commonest = own[own != ""].mode()
            # Filling in a label that only a few subjects have would make it a level.
            is_common = len(commonest) and (own == commonest[0]).sum() >= FEWEST_SUBJECTS
            filled[name] = own.mask(own == "", commonest[0]) if is_common else ""
        preparer = Preparer().fit(filled, groups=cohort.groups)
        features = preparer.transform(filled)
        gaps = [
            Gap(np.flatnonzero(features.sources == name), is_missing[name].to_numpy())
            for name in dict.fromkeys(features.sources.tolist())
            if is_missing[name].any()
        ]
        references = {name: category.levels[0] for name, category in preparer.categories_.items()}
        return cls(cohort.training_set(features), references, gaps, count if gaps else 1, seed)

    def copies(self) -> Iterator[TrainingSet]:
        """The same ones at each call."""
        data = self.data
        if not self.gaps:
            yield data
            return
        for values in imputations(data.features.values, self.gaps, _outcome_columns(data), self.count, self.seed):
            yield replace(data, features=replace(data.features, values=values))


def _outcome_columns(data: TrainingSet) -> Floats:
    """Each cause's indicator and Nelson-Aalen hazard, without which imputing would dilute every effect."""
    y = data.outcome
    causes = [y.of_cause(place) for place in range(len(y.causes))] if y.causes and y.end is None else [y]
    seen = [(own.midpoint, own.event) for own in causes] + ([y.deaths] if y.end is not None else [])
    columns = []
    for times, is_event in seen:
        if is_event.any():
            exact = Outcome.right_censored(times, is_event, y.entry)
            hazard = PartialLikelihood(np.empty((len(y), 0)), exact, data.weights).baseline(np.empty(0))
            columns += [is_event, hazard(times) - hazard(exact.at_risk_after)]
    return np.column_stack([*columns, data.weights / data.weights.mean()])
