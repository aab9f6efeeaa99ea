"""A forest's own importances, under the user's column names."""

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Integers
from survtrack.core.training import TrainingSet
from survtrack.explain.columns import Units, final_step
from survtrack.models.base import SurvivalModel
from survtrack.models.forms import Bagged


def training_set(model: SurvivalModel, cohort: Cohort, rows: Integers) -> tuple[SurvivalModel, TrainingSet]:
    """The final step of a model that was fitted on these rows, and what it was fitted on."""
    step, features = final_step(model, cohort.features.iloc[rows])
    return step, TrainingSet(features, cohort.outcome[rows], np.ones(len(rows)), cohort.groups_of(rows))


def forest_importances(forest: Bagged, data: TrainingSet) -> pd.DataFrame:
    """A row for each of the user's columns, and a column for each kind of importance."""
    units = Units.of(data.features.sources)
    shuffled = forest.oob_importance(data, pooled=True)
    kinds = {
        "out_of_bag": shuffled.raw,
        "out_of_bag_normalised": shuffled.normalised,
        "impurity": units.pooled(forest.impurity_importance(data)),
        "impurity_corrected": units.pooled(forest.impurity_importance(data, corrected=True)),
    }
    return pd.DataFrame(kinds, units.names)
