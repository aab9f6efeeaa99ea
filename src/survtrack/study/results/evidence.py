"""What a study and a validation have in common, so that one set of figures serves both."""

from typing import Protocol

import pandas as pd

from survtrack.metrics.predictions import Timeline
from survtrack.study.results.events import Events

# In a validation, the label of the model once it is updated to the new cohort.
RECALIBRATED = "recalibrated"


class Evidence(Protocol):
    """Predictions for subjects that their model never saw. The tables are as those of a `StudyResult`."""

    @property
    def predictions(self) -> pd.DataFrame: ...
    @property
    def summary(self) -> pd.DataFrame: ...
    @property
    def means(self) -> pd.DataFrame: ...
    @property
    def scores_by_time(self) -> pd.DataFrame | None: ...
    @property
    def chosen(self) -> str | None: ...
    @property
    def timeline(self) -> Timeline: ...
    @property
    def time_unit(self) -> str | None: ...
    @property
    def events(self) -> Events: ...
    def __hash__(self) -> int: ...
