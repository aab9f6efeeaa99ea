"""What a saved model needs, for a new file to be read as its training file was."""

from typing import Any

from pydantic import Field

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.options import gaps_as_trained
from survtrack.core.settings import Settings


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

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.levels]

    def applied_to(self, config: DataConfig) -> DataConfig:
        """The training's spellings of missing and meaning of gaps hold unless the user says otherwise."""
        carried: dict[str, Any] = {"missing": list(dict.fromkeys([*self.missing, *config.missing]))}
        gaps = gaps_as_trained(config.omics, config.omics_missing, self.omics_missing)
        return config.model_copy(update=carried | {"omics_missing": gaps})
