"""Where a cohort is, and what its columns mean."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from survtrack.core.settings import Settings, Several
from survtrack.core.units import TimeUnit


class DataConfig(Settings):
    table: str | None = Field(None, description="a CSV or Parquet file, or a bundled cohort's name")
    omics: str | None = Field(None, description="a matrix with subjects' ids in its first column")
    id: str | None = Field(None, description="the column of subject ids (default: `id`, if there is one)")
    time: str | None = Field(None, description="the column of event or censoring times")
    event: str | None = Field(None, description="the column that says whether the event happened")
    left: str | None = Field(None, description="the column of last times known to be event-free")
    right: str | None = Field(None, description="the column of first times known to follow the event")
    entry: str | None = Field(None, description="the column of times at which observation began")
    group: str | None = Field(None, description="rows that agree in this column share a fold")
    event_value: str | None = Field(None, description="the value of the event column that means an event")
    time_unit: TimeUnit | None = Field(None, description="hours, days, weeks, months or years")
    features: Several[str] = Field([], description="use only these columns; `omics` means the whole matrix")
    drop: Several[str] = Field([], description="leave these columns out")

    @field_validator("event_value", mode="before")
    @classmethod
    def _yaml_booleans_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _one_kind_of_outcome(self) -> Self:
        if bool(self.time) != bool(self.event) or bool(self.left) != bool(self.right) or (self.time and self.left):
            raise ValueError("give the outcome either as --time and --event, or as --left and --right.")
        return self
