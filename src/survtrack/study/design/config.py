"""Every setting of a study, defined once. One with a `description` is a command-line option too."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, StringConstraints, model_validator

from survtrack.cohort.config import DataConfig
from survtrack.cohort.simulation.config import SimulationConfig
from survtrack.core.errors import suggestion
from survtrack.core.settings import Settings, Several
from survtrack.core.times.units import Duration
from survtrack.study.design.cohorts import with_shared_data

DEFAULT_MODELS = ("km", "cox", "spline_cox", "gtsurvival", "gcnet", "ndf", "rsf", "auto")

# Labels become parts of file names and of MLflow keys.
Label = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_+-]{0,79}$")]


class SearchRange(Settings):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be positive on a log scale.")
        return self


class ModelSettings(Settings):
    """`params` are fixed, over those of a `preset`. `search` adds to the model's space, or replaces a dimension."""

    model: str | None = Field(default=None, title="a name in the catalog, or an import path (default: the label)")
    formula: str | None = Field(default=None, title="the terms of a regression")
    strata: str | None = Field(default=None, title="a column with a baseline hazard for each level")
    features: Several[str] | None = Field(default=None, title="the only columns that the model sees")
    score: str | None = Field(default=None, title="a column that holds a published risk score")
    preset: str | None = Field(default=None, title="a named set of parameters, such as a paper's")
    params: dict[str, Any] = Field(default_factory=dict, title="parameters that are fixed")
    search: dict[str, Annotated[list[Any], Field(min_length=1)] | SearchRange] = Field(
        default_factory=dict, title="for each parameter to tune, a list, or its low, high and log"
    )
    trials: NonNegativeInt | None = Field(default=None, title="search trials for this model alone")


class TrackingConfig(Settings):
    enabled: bool = Field(default=True, title="log to MLflow and to Optuna's journal")
    uri: str | None = Field(default=None, title="the MLflow database or server")
    experiment: str = Field(default="survtrack", title="the MLflow experiment")
    journal: str = Field(default="optuna.journal", title="the file that the Optuna dashboard reads")
    upload_patient_data: bool = Field(default=False, title="send files that hold subjects' rows to a remote server too")


class StudyConfig(Settings):
    name: str = Field(default="study", title="of the study, in its folder's name and in MLflow")
    data: DataConfig = Field(default_factory=DataConfig, title="the cohort, and what its columns mean")
    cohorts: dict[Label, DataConfig] = Field(default_factory=dict, title="several cohorts, each with its own data keys")
    simulation: SimulationConfig | None = Field(default=None, title="a simulated cohort, in place of a table")
    models: Several[Label] = Field([], description=f"what to compare (default: {','.join(DEFAULT_MODELS)})")
    settings: dict[Label, ModelSettings] = Field(default_factory=dict, title="each model's own, by its label")
    ablations: dict[Label, dict[Label, ModelSettings | None] | None] | None = Field(
        default=None, title="for a model's label, variants that each change some of its settings"
    )
    folds: int = Field(5, ge=2, description="outer cross-validation folds (default: 5)")
    holdout: float | None = Field(None, gt=0, lt=1, description="hold out this share instead of using folds")
    repeats: PositiveInt = Field(1, description="times to split afresh (default: 1)")
    hide_outcomes: float = Field(0.0, ge=0, lt=1, description="hide this share of training outcomes from every model")
    trials: NonNegativeInt = Field(20, description="search trials a model and fold; 0 for none (default: 20)")
    sampler: Literal["tpe", "random"] = Field(default="tpe", title="how trials are drawn: tpe or random")
    inner_folds: int = Field(3, ge=2, title="folds on which the search scores a trial")
    inner_holdout: float | None = Field(
        None, gt=0, le=0.5, title="score trials on this share of the training rows, in place of folds"
    )
    seed: NonNegativeInt = Field(0, description="seeds the splits, searches and models (default: 0)")
    jobs: PositiveInt | None = Field(None, description="worker processes (default: what suits the study)")
    scheduler: str | None = Field(None, description="run the tasks on the Dask scheduler at this address")
    choose: Label | None = Field(None, description="the model to refit, save and register (default: the best)")
    register_as: Label | None = Field(None, description="add the chosen model to MLflow's registry under this name")
    horizon: PositiveFloat | None = Field(
        None, description="the time at which scores end (default: well within follow-up)"
    )
    taus: Several[PositiveFloat] = Field(default_factory=list, title="the times of RMSTs and of reported scores")
    cuts: Several[Duration] = Field(
        [], description="times that part the survival classes, such as '12 months,24 months'"
    )
    fold_file: str | None = Field(default=None, title="a table of id, repeat and fold, in place of drawn splits")
    pseudo_values: str | None = Field(default=None, title="a folder of stored pseudo-values")
    analyses: dict[str, bool | dict[str, Any]] = Field(
        default_factory=dict, title="for each analysis, true, false or its options"
    )
    tracking: TrackingConfig = Field(default_factory=TrackingConfig, title="where the study is logged")

    @model_validator(mode="before")
    @classmethod
    def _cohorts_share_data_keys(cls, values: Any) -> Any:
        return with_shared_data(values)

    @model_validator(mode="after")
    def _labels_are_distinct(self) -> Self:
        folded = [label.casefold() for label in self.models]
        if len(set(folded)) < len(folded):
            raise ValueError("a model is listed twice.")
        return self

    @model_validator(mode="after")
    def _one_source_of_subjects(self) -> Self:
        if self.simulation and self.data.table:
            raise ValueError("give either a table or `simulation`. To use the table, add simulation=null.")
        if self.simulation and self.taus and len(self.simulation.n_taus) > 1:
            raise ValueError("`taus` fixes the RMST times, so give `simulation.n_taus` one value or leave `taus` out.")
        for_one_cohort = self.analyses or self.fold_file or self.pseudo_values or self.register_as or self.choose
        if self.simulation and self.is_grid and for_one_cohort:
            raise ValueError(
                "a grid of simulations has no one cohort or model, so it takes no `analyses`, `fold_file`, "
                "`pseudo_values`, `choose` or `register_as`."
            )
        return self

    @property
    def is_grid(self) -> bool:
        """Whether the study spans several cohorts, real or simulated."""
        if self.cohorts:
            return True
        return self.simulation is not None and len(self.simulation.cells()) * self.simulation.replications > 1

    @property
    def variants(self) -> dict[str, tuple[str, str]]:
        """For the label of each ablation, its model's label and its own name. One set to null is off."""
        return {
            f"{base}-{name}": (base, name)
            for base, variants in (self.ablations or {}).items()
            for name, changes in (variants or {}).items()
            if changes is not None
        }

    def unused_settings(self, known: list[str]) -> str | None:
        """A complaint about settings whose label names nothing, which is most likely a typing slip."""
        for label, settings in self.settings.items():
            is_named = settings.model or settings.score or label in self.models
            if not is_named and label.rpartition("+")[2] not in known:
                return f"settings.{label} names no model. {suggestion(label, [*self.models, *known])}"
        for label in self.ablations or ():
            if label not in (*self.models, *self.settings) and label.rpartition("+")[2] not in known:
                return f"ablations.{label} names no model. {suggestion(label, [*self.models, *known])}"
        if taken := {label.casefold() for label in self.variants} & {m.casefold() for m in self.models}:
            return f"{min(taken)!r} is both a model and an ablation. Rename one."
        return None
