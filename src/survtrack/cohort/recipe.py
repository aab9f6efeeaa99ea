"""What a saved model needs, for a new file to be read as its training file was."""

from typing import Any

from pydantic import Field

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.options import gaps_as_trained
from survtrack.core.errors import InputError
from survtrack.core.settings import Settings

# A year of 365 days and one of 365.25 name the same landmark.
_SLACK = 1e-3


class VisitRecipe(Settings):
    """How visits became landmark rows. `time` is their column of times, and `unit` that of the landmarks and window.

    Those count from the column `start`, from each subject's first visit, or else from 0.
    """

    time: str = "visit_time"
    start: str | None = None
    from_first_visit: bool = False
    unit: str | None = None
    markers: list[str] = Field(default_factory=list)
    landmarks: list[float] = Field(default_factory=list)
    window: float | None = None

    def covers(self, landmark: float) -> bool:
        return self.landmarks[0] * (1 - _SLACK) <= landmark <= self.landmarks[-1] * (1 + _SLACK)

    def reaches(self, ahead: float) -> bool:
        return ahead <= (self.window or 0.0) * (1 + _SLACK)

    def check_landmark(self, landmark: float) -> None:
        if not self.covers(landmark):
            unit = f" {self.unit}" if self.unit else ""
            raise InputError(
                f"The model learned to predict at times from {self.landmarks[0]:g} to {self.landmarks[-1]:g}{unit}, "
                f"and {landmark:g} is not among them. Give such a time, or run the study with other --landmarks."
            )


class Recipe(Settings):
    """A stored format. `numbers` and `levels` describe the features that came from the table, not the matrix.

    `causes` are those of the outcome, or empty where there is one kind of event.
    """

    source: str = "none"
    id: str | None = None
    visit_time: str | None = None
    entry: str | None = None
    event: str | None = None
    event_value: str | None = None
    censored: list[str] = Field(default_factory=list)
    competing_time: str | None = None
    competing_event: str | None = None
    causes: list[str] = Field(default_factory=list)
    grouped: bool = False
    weight: str | None = None
    missing: list[str] = Field(default_factory=list)
    omics_missing: str | dict[str, str] | None = None
    numbers: list[str] = Field(default_factory=list)
    levels: dict[str, list[str]] = Field(default_factory=dict)
    visits: VisitRecipe | None = None

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.levels]

    def applied_to(self, config: DataConfig) -> DataConfig:
        """The training's spellings of missing and meaning of gaps hold unless the user says otherwise."""
        carried: dict[str, Any] = {"missing": list(dict.fromkeys([*self.missing, *config.missing]))}
        gaps = gaps_as_trained(config.omics, config.omics_missing, self.omics_missing)
        return config.model_copy(update=carried | {"omics_missing": gaps})
