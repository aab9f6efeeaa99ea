"""Self-training: a teacher labels the subjects that have no outcome, and a student learns from them too."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from survtrack.compose.soft_labels import with_soft_labels
from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.space import Dimension, Range
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import TrainingSet
from survtrack.metrics.binned_outcome import likelihood_grid
from survtrack.models.base import SurvivalModel
from survtrack.models.cascade.deep_forest import CascadeSettings, DeepForest
from survtrack.models.inner_folds import curve_loss, inner_folds
from survtrack.models.wrapper import Wrapper

Temperature = Annotated[float, Field(ge=0.05, le=20)]

SELF_TRAINING = TableSpec(
    "self_training", ["unlabeled", "teacher_loss", "student_loss", "kept_student"], per_subject=False
)


class SelfTraining(Wrapper):
    """A family writes `_new_model`, which gives both the teacher and the student.

    The student takes over what the teacher chose by inner validation, since soft labels cannot judge that. It is
    kept if it beats the teacher's likelihood over `cv_folds` folds of the labelled rows, or if not `validate`.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "temperature": Range(0.15, 1.5, log=True),
        "unlabeled_weight": Range(0.1, 1.0, log=True),
    }

    temperature: Temperature = 0.5
    unlabeled_weight: Annotated[PositiveFloat, Field(le=1)] = 0.5
    time_bins: PositiveInt = 4
    validate: bool = True
    cv_folds: Annotated[int, Field(ge=2)] = 3

    stored = Stored("n_unlabeled_", "model_records_", "losses_", "kept_student_", "model_")

    def _new_model(self) -> SurvivalModel:
        raise NotImplementedError

    def uses_unlabeled(self) -> bool:
        return True

    def refusal(self, y: Outcome) -> str | None:
        return self._new_model().refusal(y)

    def holds_training_rows(self) -> bool:
        return self.model_.holds_training_rows()

    def records(self) -> Records:
        summary = {
            "unlabeled": self.n_unlabeled_,
            "teacher_loss": self.losses_[0],
            "student_loss": self.losses_[1],
            "kept_student": self.kept_student_,
        }
        return self.model_records_ | SELF_TRAINING.record(
            **{name: np.array([value]) for name, value in summary.items()}
        )

    def _fit(self, data: TrainingSet) -> None:
        teacher = self._new_model().fit_prepared(data).in_effect()
        self.n_unlabeled_ = 0 if data.unlabeled is None else len(data.unlabeled)
        can_teach = self.n_unlabeled_ > 0 and bool(teacher.used_columns(data.features.names).any())
        self.model_records_ = teacher.records()
        settled = teacher.settled_params() if can_teach else {}
        self.losses_ = self._inner_losses(data, settled) if can_teach and self.validate else np.full(2, np.nan)
        self.kept_student_ = can_teach and (not self.validate or bool(self.losses_[1] < self.losses_[0]))
        self.model_ = self._student(data, teacher, settled) if self.kept_student_ else teacher

    def _student(self, data: TrainingSet, teacher: SurvivalModel, settled: dict[str, Any]) -> SurvivalModel:
        assert data.unlabeled is not None
        labelling = (self.time_bins, self.temperature, self.unlabeled_weight, self.random_state)
        taught = with_soft_labels(data, data.unlabeled.matching(data.features), teacher, *labelling)
        return self._new_model().set_params(**settled).fit_prepared(taught).in_effect()

    def _inner_losses(self, data: TrainingSet, settled: dict[str, Any]) -> Floats:
        """The teacher's and the student's. Each fold has its own teacher, so no soft label knows a held-out outcome.

        Both get the smaller forests with which a search compares settings.
        """
        grid = likelihood_grid(data.outcome)
        losses = []
        whole = self._new_model()
        if trees := whole.search_shortcuts.get("n_estimators"):
            settled = settled | {"n_estimators": min(whole.get_params()["n_estimators"], trees)}
        for fold in inner_folds(data, self.cv_folds, self.random_state):
            teacher = self._new_model().set_params(**settled).fit_prepared(fold.training)
            student = self._student(fold.training, teacher, settled)
            losses.append([curve_loss(model, fold.held_out, grid) for model in (teacher, student)])
        return np.mean(losses, axis=0) if losses else np.full(2, np.nan)

    def _wrapped(self) -> SurvivalModel:
        return self.model_


class SelfTrained(SelfTraining):
    """Any model, named by `base` and set by `base_params`, self-trained on subjects with no outcome."""

    base: str = "rsf"
    base_params: dict[str, Any] | None = None

    def _new_model(self) -> SurvivalModel:
        # The catalog lists this class, so it cannot be imported first.
        from survtrack.compose.catalog import make_model

        # A saved model holds this text, and must not be able to import by it.
        if ":" in self.base:
            raise InputError(f"base={self.base!r} is an import path. Name a model that `survtrack models` lists.")
        if "+" in self.base:
            raise InputError(f"base={self.base!r} must name one model. Put selectors in front of self_trained.")
        return make_model(self.base, **{"random_state": self.random_state, **(self.base_params or {})})


class SelfTrainedDeepForest(SelfTraining, CascadeSettings):
    """A deep survival forest, self-trained on subjects with no outcome."""

    search_space: ClassVar[Mapping[str, Dimension]] = {**CascadeSettings.search_space, **SelfTraining.search_space}
    search_shortcuts: ClassVar[Mapping[str, Any]] = CascadeSettings.search_shortcuts

    # A forest's curves lean towards the cohort's, and a student would make them lean twice.
    temperature: Temperature = 0.25

    def _new_model(self) -> SurvivalModel:
        return DeepForest(**{name: self.get_params()[name] for name in DeepForest().get_params()})
