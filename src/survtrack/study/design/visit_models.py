"""The models by which a study of visits tells what they are worth."""

from survtrack.cohort.cohort import Cohort
from survtrack.compose.catalog import make_pipeline
from survtrack.compose.pipeline import Pipeline
from survtrack.prepare.history import HistoryPreparer

BASELINE_ONLY = "baseline_only"
LAST_VALUE = "last_value"
# With `cox` beside them, the three differ only in what they see of the visits.
_SEES = {BASELINE_ONLY: "baseline", LAST_VALUE: "last"}
VISIT_MODELS = ("cox", *_SEES)


def new_pipeline(name: str, label: str, cohort: Cohort) -> Pipeline:
    pipeline = make_pipeline(name)
    if cohort.landmarks is None:
        return pipeline
    # The model with no covariates reads no column, so nothing need be learned of them.
    sees = "last" if name == "km" else _SEES.get(label, "all")
    return pipeline.set_params(preparer=HistoryPreparer.from_params({"history": sees}))
