"""The times that clinicians quote, such as 1, 3 and 5 years."""

import math

import numpy as np

from survtrack.core.arrays import Floats

_YEARS = (
    (0.25, 0.5, 1),
    (0.5, 1, 1.5),
    (0.5, 1, 2),
    (1, 2, 3),
    (1, 2, 4),
    (1, 3, 5),
    (3, 5, 7),
    (3, 5, 10),
    (5, 10, 15),
    (5, 10, 20),
    (10, 20, 30),
)
# As people count them, so that follow-up cut at 1,825 days reaches five years.
_IN_A_YEAR = {"days": 365, "weeks": 52, "months": 12, "years": 1}
_SHORTER = {"days": ((1, 3, 7), (3, 7, 14), (7, 14, 30), (30, 60, 90), (30, 90, 180)), "months": ((1, 3, 6),)}
_FURTHEST = 1.3


def round_times(unit: str | None, usual: float, latest: float) -> Floats | None:
    """Three round times that end near `usual` and by `latest`, if the unit is known and there are any."""
    near = [times for times in _schedules(unit) if usual / _FURTHEST <= times[-1] <= min(latest, usual * _FURTHEST)]
    return min(near, key=lambda times: abs(math.log(times[-1] / usual)), default=None)


def round_times_to(unit: str | None, horizon: float) -> Floats | None:
    return next((times for times in _schedules(unit) if times[-1] == horizon), None)


def whole_years(time: float, unit: str | None) -> int | None:
    """For a time in a smaller unit."""
    years = time / _IN_A_YEAR.get(unit or "", math.inf)
    return int(years) if unit != "years" and years >= 1 and years % 1 == 0 else None


def _schedules(unit: str | None) -> list[Floats]:
    if unit not in _IN_A_YEAR:
        return []
    in_unit = np.array(_YEARS) * _IN_A_YEAR[unit]
    shorter = [np.array(times, float) for times in _SHORTER.get(unit, ())]
    return [*shorter, *(in_unit if unit == "years" else np.floor(in_unit))]
