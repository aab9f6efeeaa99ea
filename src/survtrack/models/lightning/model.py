"""The estimator around a LightningModule."""

# Keeps help() and inspect working on names that are imported for type checking alone.
from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from survtrack.core.arrays import Array
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.lightning.schedule import History, Schedule

# torch takes seconds to load, so it is imported only by the methods that train and predict.
if TYPE_CHECKING:
    from survtrack.models.lightning.module import SurvivalData, SurvivalModule

LEARNING_CURVES = TableSpec("learning_curves", ["network", "epoch", "training", "validation"], per_subject=False)


class NetworkModel(SurvivalModel):
    """A model whose network is a LightningModule, which you may also train in a Trainer of your own.

    Args:
        device: Where it trains. It always predicts on the processor.
        trainer: `lightning` for Lightning's Trainer, or `lean` for a plain loop that gives the same weights sooner.

    Example:
        >>> model = st.make_model("gtsurvival", trainer="lightning", n_networks=1, random_state=0).fit(X, y)
        >>> sorted(model.records()["learning_curves"])
        ['epoch', 'network', 'training', 'validation']
    """

    is_slow: ClassVar[bool] = True
    final_params: ClassVar[Mapping[str, Any]] = {"trainer": "lightning"}

    device: Literal["cpu", "cuda"] = "cpu"
    trainer: Literal["lean", "lightning"] = "lean"

    # The training rows, between `to_lightning` and `from_lightning`.
    _awaited = None

    def to_lightning(
        self, X: Any, y: Any, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> tuple[SurvivalModule, SurvivalData]:
        """Do all of `fit` but the training, and give an untrained module with its data.

        Args:
            X: As for `fit`.
            y: As for `fit`.
            groups: As for `fit`. They keep a subject's rows on one side of the validation split.
            sample_weight: As for `fit`.

        Example:
            >>> module, data = st.make_model("ndf").to_lightning(X, y)
            >>> type(module).__name__
            'NDFModule'
        """
        from survtrack.models.lightning.devices import seeded

        data = self.training_set(X, y, groups, sample_weight)
        if not len(data.features.names):
            raise InputError("Every column of X is constant or empty, so there is no network to train.")
        if data.outcome.competing is not None and not self.learns_causes:
            raise InputError(f"{type(self).__name__} has a network for each competing cause. Call fit instead.")
        self._begin_fit(data.outcome)
        self._awaited = data
        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        with seeded(seed):
            return self._untrained(data, seed)

    def from_lightning(self, module: SurvivalModule) -> Self:
        """Finish the fit that `to_lightning` began.

        Args:
            module: The module that `to_lightning` gave, once trained, or one of its checkpoints loaded again.

        Example:
            >>> import pytorch_lightning as pl
            >>> model = st.make_model("ndf", random_state=0)
            >>> module, data = model.to_lightning(X, y)
            >>> trainer = pl.Trainer(max_epochs=30, logger=False, enable_progress_bar=False, enable_model_summary=False)
            >>> trainer.fit(module, datamodule=data)
            >>> model.from_lightning(module).score(X, y) > 0.65
            True
        """
        if self._awaited is None:
            raise InputError("Call to_lightning first: it learns how the columns are prepared.")
        self._adopt(self._awaited, module.cpu().eval())
        self._awaited = None
        return self

    def _untrained(self, data: TrainingSet, seed: int) -> tuple[SurvivalModule, SurvivalData]:
        raise NotImplementedError

    def _adopt(self, data: TrainingSet, module: SurvivalModule) -> None:
        raise NotImplementedError

    def _train(self, module: SurvivalModule, data: SurvivalData, schedule: Schedule) -> History:
        from survtrack.models.lightning import lean, trainer

        loop = trainer if self.trainer == "lightning" else lean
        return loop.train(module, data, schedule)

    def __sklearn_is_fitted__(self) -> bool:
        return super().__sklearn_is_fitted__() and self._awaited is None

    def _begin_fit(self, y: Outcome) -> None:
        super()._begin_fit(y)
        self._awaited = None


def learning_curves(curves: Sequence[Mapping[str, Array]]) -> Records:
    """From each network's `History.columns()`."""
    if not curves:
        return {}
    network = np.repeat(np.arange(len(curves)), [len(curve["epoch"]) for curve in curves])
    joined = {name: np.concatenate([curve[name] for curve in curves]) for name in curves[0]}
    return LEARNING_CURVES.record(network=network, **joined)
