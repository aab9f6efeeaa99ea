"""A study's kinds of event, in words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Flags
from survtrack.core.causes import ILLNESS_AND_DEATH
from survtrack.core.outcome import Outcome
from survtrack.metrics.rmst_errors import MAE, MSE
from survtrack.metrics.scorer import METRICS

_TIME_LOST = {MAE.name: "Time lost MAE", MSE.name: "Time lost MSE"}
_DEATH = {"dead", "death", "deceased", "died", "mortality", "os", "vital"}
_NO_PARTICULAR_CAUSE = {"", "all", "any", "cause", "event", "is", "overall", "status", "true", "yes"}


@dataclass(frozen=True)
class Events:
    """`causes` is None where there is one kind of event. Otherwise the first is the event of interest."""

    causes: Sequence[str] | None = None

    @property
    def names(self) -> list[str]:
        """A bare code would read as a count."""
        return [f"cause {cause}" if cause.isdigit() else cause for cause in self.causes or ["the event"]]

    @property
    def interest(self) -> str:
        return self.names[0]

    @property
    def competing(self) -> str:
        return "death" if self.are_illness_death else " or ".join(self.names[1:])

    @property
    def are_illness_death(self) -> bool:
        return tuple(self.causes or ()) == ILLNESS_AND_DEATH

    @property
    def of(self) -> str:
        """What follows a word such as "risk". One kind of event needs no naming."""
        return f" of {self.interest}" if self.causes else ""

    def rows_of_interest(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows whose `cause` is the event of interest."""
        return table[table["cause"] == self.causes[0]] if self.causes else table

    def label(self, metric: str) -> str:
        """A score's name for a reader. Where causes compete, the time lost to one takes the RMST's place."""
        return _TIME_LOST[metric] if self.causes and metric in _TIME_LOST else METRICS[metric].label


def ended_otherwise(y: Outcome) -> Flags:
    """Whose follow-up ended with a competing event, and without the event of interest having been seen."""
    return y.had_competing | y.died_undiagnosed


def may_hide_competing(cohort: Cohort) -> bool:
    """Whether some who count as censored may have had a competing event. Nothing competes with death itself."""
    y = cohort.outcome
    if y.causes or y.event.all():
        return False
    recipe = cohort.recipe
    described = f"{recipe.event or ''} {recipe.event_value or ''}" if recipe else ""
    words = set(re.split("[^a-z]+", described.lower()))
    is_any_death = bool(words & _DEATH) and words <= _DEATH | _NO_PARTICULAR_CAUSE
    return not is_any_death
