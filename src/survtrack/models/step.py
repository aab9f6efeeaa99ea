"""What models and selectors share."""

from typing import ClassVar

from pydantic import NonNegativeInt

from survtrack.core.errors import InputError
from survtrack.core.estimator import Estimator
from survtrack.core.outcome import Outcome
from survtrack.core.tables import Records


class OutcomeEstimator(Estimator):
    """A step that learns from outcomes, and declares which it takes."""

    takes_intervals: ClassVar[bool] = True
    takes_entry: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = False
    # Whether a fit is slow enough to repay starting worker processes, whatever the cohort's size.
    is_slow: ClassVar[bool] = False

    random_state: NonNegativeInt | None = None

    @classmethod
    def summary_line(cls) -> str:
        """What the step is, for the list of models and the methods paragraph: the first line of its docstring."""
        return (cls.__doc__ or cls.__name__).splitlines()[0].rstrip(".")

    def refusal(self, y: Outcome) -> str | None:
        """What it is about `y` that this step cannot take, if anything."""
        if y.end is not None and not self.takes_illness_death:
            return "illness seen at visits, with death"
        if y.has_intervals and not self.takes_intervals:
            return "interval-censored outcomes"
        if y.entry is not None and not self.takes_entry:
            return "delayed entry"
        return None

    def holds_training_rows(self) -> bool:
        """Whether a subject's features could be read out of the fitted step. Assume so unless a family knows better."""
        return True

    def records(self) -> Records:
        """What a study keeps of each fit, such as coefficients or a loss curve. Never a row for each subject."""
        return {}

    def check_fit(self, y: Outcome) -> None:
        self.check_params()
        if refused := self.refusal(y):
            raise InputError(f"{type(self).__name__} does not take {refused}. `survtrack models` lists what does.")
        if not y.event.any():
            raise InputError("The training rows hold no event, so there is nothing to learn.")
