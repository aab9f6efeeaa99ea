"""A cohort in memory."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from survtrack.cohort.parts import Parts
from survtrack.cohort.recipe import Recipe
from survtrack.core.arrays import Array, Floats, Integers
from survtrack.core.cache import fingerprint
from survtrack.core.outcome import Outcome
from survtrack.core.training import Features, TrainingSet
from survtrack.files.table import Step


@dataclass(frozen=True, eq=False)
class Cohort:
    """One row a subject. `omics` names those columns of `features` that are genes or the like.

    `notes` tell the user what was assumed or left out while reading. They never hold a subject's id.
    `left_out` gives the reason for each column that is not used. `unlabeled` holds the features of subjects with
    no outcome, indexed by id. `recipe` is what it takes to read another file in the same way.
    `weights` are sampling weights, if there are any. `subjects` numbers each row's subject, if some have several,
    and `has_periods` says that those are start-stop rows.
    """

    ids: Array
    features: pd.DataFrame
    outcome: Outcome
    groups: Integers | None = None
    omics: tuple[str, ...] = ()
    id_column: str | None = None
    notes: tuple[str, ...] = ()
    flow: tuple[Step, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    parts: Parts | None = None
    unlabeled: pd.DataFrame | None = None
    recipe: Recipe | None = None
    weights: Floats | None = None
    subjects: Integers | None = None
    # The `omics` by block, where those have names.
    blocks: dict[str, tuple[str, ...]] = field(default_factory=dict)
    has_periods: bool = False

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def has_clinical(self) -> bool:
        return self.features.shape[1] > len(self.omics)

    @property
    def landmarks(self) -> Floats | None:
        """Each row's time of prediction, if the cohort was made from visits."""
        return None

    @property
    def at_baseline(self) -> Cohort:
        """The subjects as they entered, with all their follow-up. Only landmark rows differ from that."""
        return self

    def landmarks_of(self, rows: Integers) -> Floats | None:
        return None if self.landmarks is None else self.landmarks[rows]

    @cached_property
    def n_subjects(self) -> int:
        """Fewer than the rows where a subject has several, such as one for each eye."""
        return len(pd.unique(self.ids if self.subjects is None else self.subjects))

    def weights_of(self, rows: Integers) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def groups_of(self, rows: Integers) -> Integers | None:
        return None if self.groups is None else self.groups[rows]

    def training_set(self, prepared: Features) -> TrainingSet:
        """From every row's prepared columns."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return TrainingSet(prepared, self.outcome, weights, self.groups)

    def true_rmst(self, taus: Floats) -> Floats | None:
        """Each subject's true RMST, which only a simulation knows."""
        return None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the values, the same from any file format or location."""
        y = self.outcome
        numeric = self.features.select_dtypes("number")
        text = self.features.drop(columns=numeric.columns).assign(**{"": self.ids})
        # pandas 2 would spell a gap out.
        text = text.astype(str).mask(text.isna())
        return fingerprint(
            [self.features.columns.tolist(), self.omics, y.unit],
            numeric.to_numpy(float),
            text.to_csv(index=False, lineterminator="\n"),
            y,
            self.groups,
            *([] if self.unlabeled is None else [pd.util.hash_pandas_object(self.unlabeled).to_numpy()]),
            *([list(self.blocks.items())] if self.blocks else []),
            *([] if self.weights is None else [self.weights]),
            *([] if y.causes is None else [list(y.causes)]),
        )
