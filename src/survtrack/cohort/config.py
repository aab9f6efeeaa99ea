"""Where a cohort is, and what its columns mean."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from survtrack.cohort.omics.options import BY_BLOCK, check_blocks
from survtrack.core.settings import Several
from survtrack.core.times.units import TimeUnit
from survtrack.files.options import Filters, NameList, ReadOptions, split_names

SourceName = Literal["gdc", "cbioportal", "xena", "cgga", "seer", "adni", "none"]
Gaps = Literal["undetected", "unknown"]

# The keys that hold one file's path, or one for each block.
FILE_KEYS = ("table", "omics", "symbols", "unlabeled", "history")


class DataConfig(ReadOptions):
    table: str | None = Field(default=None, description="a table in any usual format, or a bundled cohort's name")
    omics: str | dict[str, str] | None = Field(
        default=None, description="a matrix of samples and features, either way round; for several, each as NAME=FILE"
    )
    symbols: str | dict[str, str] | None = Field(
        default=None, description="a table of the matrix's ids or probes and their gene symbols; or NAME=FILE"
    )
    shared_with: dict[str, NameList] | NameList = Field(
        default=[], description="keep only the omics features that these matrices also have; or NAME=FILES"
    )
    source: SourceName | None = Field(default=None, description="gdc, cbioportal, xena, cgga, seer, adni, or none")
    id: str | None = Field(default=None, description="the column of subject ids (default: `id`, if there is one)")
    time: str | None = Field(default=None, description="the column of event or censoring times, or dates")
    event: str | None = Field(default=None, description="the column that says whether the event happened")
    left: str | None = Field(default=None, description="the column of last times known to be event-free")
    right: str | None = Field(default=None, description="the column of first times known to follow the event")
    start: str | None = Field(default=None, description="the column of dates, or ages, from which time is counted")
    last_seen: str | None = Field(
        default=None, description="the column of censoring times, if --time holds only events'"
    )
    entry: str | None = Field(default=None, description="the column of times at which observation began")
    visits: bool = Field(
        default=False, description="each row is a visit: --time says when, and --event the status then"
    )
    onset: str | None = Field(
        default=None, description="with --visits, the column of onset times, if the status is 'ever'"
    )
    history: str | None = Field(default=None, description="a second table, with a row for each visit")
    visit_time: str | None = Field(
        default=None, description="the column of the visits' times: in --history, or else in the table's own rows"
    )
    landmarks: Several[NonNegativeFloat] = Field(
        default=[], description="the times at which to predict from the visits so far, such as 1,2,3"
    )
    window: PositiveFloat | None = Field(default=None, description="how far ahead of each landmark to predict")
    group: str | None = Field(default=None, description="rows that agree in this column share a fold")
    weight: str | None = Field(default=None, description="the column of sampling weights")
    event_value: str | None = Field(
        default=None, description="the value or values of the event column that mean an event"
    )
    censored: NameList = Field(
        default=[], description="the values that mean no event; any other but --event-value's is a competing cause"
    )
    competing_time: str | None = Field(
        default=None, description="the column of times of a competing event, such as death, or of last news"
    )
    competing_event: str | None = Field(
        default=None, description="the column that says whether the competing event happened"
    )
    time_unit: TimeUnit | None = Field(default=None, description="hours, days, weeks, months or years")
    where: Filters = Field(default=[], description="keep only rows like 'grade = G3 and age >= 18'")
    split_by: str | None = Field(default=None, description="leave out each centre in this column in turn")
    test_where: str | None = Field(default=None, description="test on rows like 'year >= 2015', and train on the rest")
    features: NameList = Field(default=[], description="use only these columns; `omics` means the whole matrix")
    drop: NameList = Field(default=[], description="leave these columns out")
    keep: NameList = Field(default=[], description="use these columns although they look like the outcome or an id")
    categorical: NameList = Field(default=[], description="read these columns as categories, even if they hold numbers")
    omics_missing: Gaps | dict[str, Gaps] | None = Field(
        default=None, description="what a gap in the matrix means: undetected or unknown; or NAME=MEANING"
    )
    sample_types: list[int] = Field(
        default=[1, 3, 9], description="TCGA sample codes to use (default: primary tumours)"
    )
    unlabeled: str | None = Field(default=None, description="a second table, of subjects with no outcome")
    use_unlabeled: bool = Field(default=False, description="set rows with no outcome apart instead of dropping them")

    @property
    def outcome_columns(self) -> list[str]:
        roles = self.time, self.event, self.left, self.right, self.last_seen, self.onset
        return list(dict.fromkeys(filter(None, [*roles, *self.competing_columns])))

    @property
    def uses_history(self) -> bool:
        return bool(self.history or self.visit_time or self.landmarks or self.window)

    @property
    def competing_columns(self) -> list[str]:
        return [name for name in (self.competing_time, self.competing_event) if name]

    @property
    def files(self) -> dict[str, str]:
        """Each path under its key, such as `table` or `omics.rna`."""
        paths: dict[str, str] = {}
        for key, value in self.model_dump(include=set(FILE_KEYS), exclude_none=True).items():
            paths |= {f"{key}.{name}": own for name, own in value.items()} if isinstance(value, dict) else {key: value}
        return paths

    @model_validator(mode="after")
    def _known_blocks(self) -> Self:
        check_blocks(self.model_dump(include=set(BY_BLOCK)))
        return self

    @field_validator("event_value", mode="before")
    @classmethod
    def _yaml_booleans_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, bool) else value

    @field_validator("sample_types", mode="before")
    @classmethod
    def _codes(cls, value: object) -> object:
        return split_names(value)

    @model_validator(mode="after")
    def _one_kind_of_outcome(self) -> Self:
        is_half = (self.time and not (self.event or self.last_seen)) or (self.last_seen and not self.time)
        if is_half or bool(self.left) != bool(self.right) or (self.time and self.left):
            raise ValueError("give the outcome either as --time and --event, or as --left and --right.")
        if self.visits and (self.left or self.last_seen or self.entry):
            raise ValueError("--visits takes --id, --time and --event, and no --left, --last-seen or --entry.")
        if self.onset and not self.visits:
            raise ValueError("--onset is for a table of visits. Add --visits.")
        return self
