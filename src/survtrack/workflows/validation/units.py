"""Another cohort's times in a frozen model's unit."""

from dataclasses import replace

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome

# The nearest units that are often confused, days and weeks, differ sevenfold.
_FOLLOW_UP_RATIO = 4.0


def in_models_unit(y: Outcome, model: Pipeline, training_unit: str | None, notes: list[str]) -> Outcome:
    """Where a unit is unknown, only a like length of follow-up can vouch for it."""
    unit = model.time_unit_ or training_unit
    if training_unit not in (None, unit):
        raise InputError(f"The model was trained in {unit}. Leave out --training-unit.")
    if unit and y.unit and y.unit != unit:
        notes.append(f"Times are converted from {y.unit} to {unit}.")
        y = y.in_unit(unit)
    ranges = f"Follow-up reaches {y.follow_up:,.4g} here and reached {model.follow_up_:,.4g} in training"
    is_alike = 1 / _FOLLOW_UP_RATIO <= y.follow_up / model.follow_up_ <= _FOLLOW_UP_RATIO
    if unit and y.unit:
        if not is_alike:
            notes.append(f"{ranges}, in {unit}. Check that both units are right.")
        return y
    known = {"--time-unit for this cohort": y.unit, "--training-unit": unit}
    options = " and ".join(option for option, given in known.items() if not given)
    if not is_alike:
        raise InputError(f"{ranges}, so the units of time may differ. Give {options}.")
    notes.append(f"{ranges}, so both are taken to be in one unit. To be sure, give {options}.")
    return replace(y, unit=unit or y.unit)
