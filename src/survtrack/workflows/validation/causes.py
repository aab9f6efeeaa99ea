"""Another cohort's kinds of event, set against those that a frozen model predicts."""

from dataclasses import replace

import numpy as np

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.metrics.curves import Curves
from survtrack.study.results.events import Events


def check_causes(y: Outcome, model: Pipeline, notes: list[str]) -> None:
    """Refuse a cohort whose outcomes cannot judge the model's risks, and note one that judges them otherwise."""
    own = Events(model.causes_)
    here = Events(y.causes)
    if model.is_illness_death_ and y.end is None:
        raise InputError(
            "The model is of an illness seen at visits, with death, and this cohort was not read so. Give the visits "
            "with --left and --right, and death with --competing-time and --competing-event."
        )
    if y.end is not None and not model.is_illness_death_:
        raise InputError(
            "This cohort has an illness seen at visits, with death, and the model was not trained on such outcomes. "
            "Read it as the training cohort was read, without --competing-time and --competing-event."
        )
    if model.causes_ and not y.causes:
        raise InputError(
            f"The model predicts the risk of {own.interest} with {own.competing} competing, and this cohort was read "
            "with no competing event. As censoring, those events would inflate the observed risk. Give them their own "
            "code in the event column, or their own columns with --competing-time and --competing-event."
        )
    if y.causes and not model.causes_:
        notes.append(
            f"The model was trained with no competing event, and here {here.competing} competes with {here.interest}. "
            "Its predictions are judged as absolute risks, which a model that censored such events overstates. "
            "To count them as censoring again, list their codes in --censored."
        )
    elif y.causes and model.causes_ and y.causes[0] != model.causes_[0]:
        # Bare codes may be dealt out otherwise in another file.
        if y.causes[0] in model.causes_ and not y.causes[0].isdigit():
            raise InputError(
                f"The model's event of interest is {own.interest}, and this cohort's is {here.interest}. "
                f"Give --event-value {model.causes_[0]}."
            )
        notes.append(f"This cohort's {here.interest} is taken to be the model's {own.interest}.")


def on_common_causes(y: Outcome, curves: Curves, model: Pipeline) -> tuple[Outcome, Curves]:
    """Where the two do not name the same competing causes, those count as one."""
    if y.competing is None or y.causes is None or curves.incidences is None or y.causes == model.causes_:
        return y, curves
    merged = replace(y, causes=(y.causes[0], Events(y.causes).competing), competing=np.minimum(y.competing, 1))
    incidences = np.stack((curves.incidences[:, 0], curves.incidences[:, 1:].sum(axis=1)), axis=1)
    return merged, replace(curves, incidences=incidences)
