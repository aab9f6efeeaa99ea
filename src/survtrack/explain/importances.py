"""A forest's own importances, under the user's column names."""

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Integers
from survtrack.core.training import TrainingSet
from survtrack.explain.columns import Units, final_step
from survtrack.models.base import SurvivalModel
from survtrack.models.forest.forests import RandomSurvivalForest


def training_set(model: SurvivalModel, cohort: Cohort, rows: Integers) -> tuple[SurvivalModel, TrainingSet]:
    """The final step of a model that was fitted on these rows, and what it was fitted on."""
    step, features = final_step(model, cohort.features.iloc[rows])
    return step, TrainingSet(features, cohort.outcome[rows], np.ones(len(rows)), cohort.groups_of(rows))


def bagged_forest(step: SurvivalModel) -> RandomSurvivalForest | None:
    """`step`, if it is a forest that grew trees and left rows out of their bags."""
    return step if isinstance(step, RandomSurvivalForest) and step.marginal_ is None and step.leaves_rows_out else None


def forest_importances(forest: RandomSurvivalForest, data: TrainingSet) -> pd.DataFrame:
    """A row for each of the user's columns, and a column for each kind of importance."""
    units, shuffled = Units.of(data.features.sources), forest.oob_importance(data, pooled=True)
    kinds = {
        "out_of_bag": shuffled.raw,
        "out_of_bag_normalised": shuffled.normalised,
        "impurity": units.pooled(forest.impurity_importance(data)),
        "impurity_corrected": units.pooled(forest.impurity_importance(data, corrected=True)),
    }
    return pd.DataFrame(kinds, units.names)
