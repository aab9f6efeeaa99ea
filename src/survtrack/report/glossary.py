"""What the scores' and models' short names stand for."""

from collections.abc import Iterable

from survtrack.study.results.events import Events
from survtrack.study.results.reading import StudyResult

_MEANINGS = {
    "c_index": "how often, of two subjects, the one with the earlier event has the higher risk. Chance gives 0.5",
    "uno_c": "Harrell C, corrected for censoring",
    "auc": "the area under the ROC curve for having had the event by a time, averaged over times",
    "ibs": "the integrated Brier score, which is the squared error of the predicted chances, averaged over times",
    "log_likelihood": "the logarithm of the chance that the model gave to what happened, for an average subject",
    "mae": "the mean absolute error in {}",
    "mse": "the mean squared error in {}",
}


def score_meanings(events: Events, metrics: Iterable[str]) -> list[str]:
    time = f"the time lost to {events.interest}" if events.causes else "restricted mean survival time (RMST)"
    return [f"{events.label(name)}: {_MEANINGS[name].format(time)}." for name in metrics if name in _MEANINGS]


def model_meanings(result: StudyResult, labels: Iterable[str]) -> list[str]:
    facts = result.manifest.models
    return [f"{label}: {'; '.join(facts[label].steps.values())}." for label in labels if label in facts]
