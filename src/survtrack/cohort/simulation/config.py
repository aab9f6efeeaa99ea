"""What to simulate. A key with several values, or several replications, makes a grid."""

import itertools
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from survtrack.core.settings import Settings, Several

Experiment = Literal[1, 2, 3, "planted", "visits"]

GRID_KEYS = ("experiment", "n_taus", "subjects", "features")
_NAMED_FEATURES = 4


class SimulationConfig(Settings):
    """`n_taus` is K: the RMST times are then 1, 3, ..., 2K - 1. `planted` shapes that experiment alone.

    `effect` shapes it and `visits`, whose `features` are markers that are measured with `noise`.
    """

    experiment: Several[Experiment] = Field([1], min_length=1, title="1, 2, 3, planted or visits")
    subjects: Several[Annotated[int, Field(ge=20)]] = Field([400], min_length=1, title="in each cohort")
    features: Several[PositiveInt] = Field([50], min_length=1, title="columns, or for visits markers")
    n_taus: Several[PositiveInt] = Field([3], min_length=1, title="how many RMST times")
    replications: PositiveInt = Field(default=1, title="cohorts for each setting")
    visits: PositiveInt = Field(default=10, title="for each subject")
    planted: NonNegativeInt = Field(default=10, title="how many columns have an effect")
    effect: NonNegativeFloat = Field(default=0.5, title="their log hazard ratio")
    noise: PositiveFloat = Field(default=0.7, title="the deviation of a marker's measurement error")

    @model_validator(mode="before")
    @classmethod
    def _one_word_is_a_list(cls, values: object) -> object:
        if isinstance(values, dict) and isinstance(words := values.get("experiment"), str):
            return values | {"experiment": [int(w) if w.strip().isdigit() else w.strip() for w in words.split(",")]}
        return values

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        needs = {1: _NAMED_FEATURES, 2: 1, 3: _NAMED_FEATURES, "planted": self.planted, "visits": 2}
        for experiment in self.experiment:
            if min(self.features) < needs[experiment]:
                raise ValueError(f"experiment {experiment} needs `features` of {needs[experiment]} or more.")
        for key in GRID_KEYS:
            if len(set(getattr(self, key))) < len(getattr(self, key)):
                raise ValueError(f"`{key}` lists a value twice.")
        return self

    def cells(self) -> list[Self]:
        """Every combination of the settings, each as a single replication."""
        return [
            self.model_copy(update={key: [value] for key, value in zip(GRID_KEYS, values, strict=True)} | _ONCE)
            for values in itertools.product(*(getattr(self, key) for key in GRID_KEYS))
        ]

    @property
    def place(self) -> dict[str, int | str]:
        """The settings of the first cell."""
        return {key: getattr(self, key)[0] for key in GRID_KEYS}

    @property
    def taus(self) -> list[float]:
        return [2.0 * k + 1 for k in range(self.n_taus[0])]


_ONCE = {"replications": 1}
