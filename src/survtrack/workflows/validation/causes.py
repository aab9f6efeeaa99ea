"""Another cohort's kinds of event, set against those that a frozen model predicts."""

import numpy as np

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.outcomes.labels import label_key
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError, listed
from survtrack.core.outcome import Outcome
from survtrack.core.training import Features
from survtrack.study.results.events import Events, ended_otherwise

# Chance alone gives none where this many are expected about once in a thousand.
_SURELY_SOME = 7


def check_causes(cohort: Cohort, model: Pipeline) -> None:
    """The reader follows the training file's recipe. This is for a model that has none, and for swapped causes."""
    y = cohort.outcome
    if y.causes != model.causes_:
        own, here = (listed(causes or ["one kind of event"]) for causes in (model.causes_, y.causes))
        raise InputError(
            f"The model knows {own}, and this cohort was read with {here}. Code its outcome as that of training, "
            "and check --event-value, --censored, --competing-time and --competing-event."
        )
    event = cohort.recipe and cohort.recipe.event_value
    # Bare codes may be dealt out otherwise in another file.
    if y.causes and event and not event.isdigit() and label_key(event) in map(label_key, y.causes[1:]):
        raise InputError(
            f"The model's event of interest is {y.causes[0]}, and {event} competes with it. "
            "Give the event of interest as --event-value, or leave that out."
        )


def check_competing_seen(y: Outcome, model: Pipeline, features: Features) -> None:
    """Competing events that were coded as censoring would inflate the observed risk."""
    if not y.causes or ended_otherwise(y).any():
        return
    halfway = np.median(y.left, keepdims=True)
    followed = (y.left >= halfway) & (y.entries < halfway)
    expected = model.incidences(features, halfway)[followed, 1:].sum()
    if expected >= _SURELY_SOME:
        events = Events(y.causes)
        raise InputError(
            f"The model predicts the risk of {events.interest} with {events.competing} competing, and this cohort was "
            f"read with no competing event, where it expects over {int(expected):,}. Give those events their own code "
            "in the event column, or their own columns with --competing-time and --competing-event."
        )
