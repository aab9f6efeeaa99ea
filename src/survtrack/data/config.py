"""Where a cohort is, and what its columns mean."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from survtrack.core.settings import Settings
from survtrack.core.units import TimeUnit

SourceName = Literal["gdc", "cbioportal", "xena", "cgga", "seer", "adni", "none"]

# The keys that hold one file's path.
FILE_KEYS = ("table", "omics", "unlabeled")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _split_names(value: Any) -> Any:
    """A comma within brackets, as in `Race recode (W, B, AI, API)`, is part of the name."""
    if not isinstance(value, str):
        return _as_list(value)
    return [name.strip() for name in re.split(r",(?![^(]*\))", value) if name.strip()]


Names = Annotated[list[str], BeforeValidator(_split_names)]
Filters = Annotated[list[str], BeforeValidator(_as_list)]


class DataConfig(Settings):
    table: str | None = Field(None, description="a table in any usual format, or a bundled cohort's name")
    omics: str | None = Field(None, description="a matrix of samples and features, either way round")
    shared_with: Names = Field([], description="keep only the omics features that these matrices also have")
    source: SourceName | None = Field(None, description="gdc, cbioportal, xena, cgga, seer, adni, or none")
    id: str | None = Field(None, description="the column of subject ids (default: `id`, if there is one)")
    time: str | None = Field(None, description="the column of event or censoring times, or dates")
    event: str | None = Field(None, description="the column that says whether the event happened")
    left: str | None = Field(None, description="the column of last times known to be event-free")
    right: str | None = Field(None, description="the column of first times known to follow the event")
    start: str | None = Field(None, description="the column of dates, or ages, from which time is counted")
    last_seen: str | None = Field(None, description="the column of censoring times, if --time holds only events'")
    entry: str | None = Field(None, description="the column of times at which observation began")
    visits: bool = Field(False, description="each row is a visit: --time says when, and --event the status then")
    onset: str | None = Field(None, description="with --visits, the column of onset times, if the status is 'ever'")
    group: str | None = Field(None, description="rows that agree in this column share a fold")
    event_value: str | None = Field(None, description="the value or values of the event column that mean an event")
    time_unit: TimeUnit | None = Field(None, description="hours, days, weeks, months or years")
    where: Filters = Field([], description="keep only rows like 'grade = G3 and age >= 18'")
    features: Names = Field([], description="use only these columns; `omics` means the whole matrix")
    drop: Names = Field([], description="leave these columns out")
    keep: Names = Field([], description="use these columns although they look like the outcome or an id")
    categorical: Names = Field([], description="read these columns as categories, even if they hold numbers")
    missing: Names = Field([], description="more spellings of missing, such as 999")
    omics_missing: Literal["undetected", "unknown"] | None = Field(
        None, description="what a gap in the matrix means: undetected or unknown"
    )
    sample_types: list[int] = Field([1, 3, 9], description="TCGA sample codes to use (default: primary tumours)")
    unlabeled: str | None = Field(None, description="a second table, of subjects with no outcome")
    use_unlabeled: bool = Field(False, description="set rows with no outcome apart instead of dropping them")
    sheet: str | None = Field(None, description="the table's sheet, R object or file within an archive")
    encoding: str | None = Field(None, description="the text encoding, such as cp1251")
    sep: str | None = Field(None, description="the character between fields, or `tab` or `space`")
    decimal: Literal[".", ","] | None = Field(None, description="the decimal mark")
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="dmy or mdy, for dates like 01/02/2024")

    @property
    def outcome_columns(self) -> list[str]:
        roles = self.time, self.event, self.left, self.right, self.last_seen, self.onset
        return [name for name in roles if name]

    @field_validator("event_value", mode="before")
    @classmethod
    def _yaml_booleans_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, bool) else value

    @field_validator("sample_types", mode="before")
    @classmethod
    def _codes(cls, value: object) -> object:
        return _split_names(value)

    @field_validator("sep")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        sep = _SEPARATOR_NAMES.get(value or "", value)
        if sep is not None and (len(sep) != 1 or not sep.isascii() or sep.isalnum() or sep in '"\r\n'):
            raise ValueError("give one punctuation character, or `tab` or `space`.")
        return sep

    @model_validator(mode="after")
    def _one_kind_of_outcome(self) -> Self:
        timed = bool(self.event or self.last_seen)
        if bool(self.time) != timed or bool(self.left) != bool(self.right) or (self.time and self.left):
            raise ValueError("give the outcome either as --time and --event, or as --left and --right.")
        if self.visits and (self.left or self.last_seen or self.entry):
            raise ValueError("--visits takes --id, --time and --event, and no --left, --last-seen or --entry.")
        if self.onset and not self.visits:
            raise ValueError("--onset is for a table of visits. Add --visits.")
        return self
