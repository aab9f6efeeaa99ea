"""What the RMST networks share: screening, the choice of loss, early stopping and averaging."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from survtrack.core.arrays import Array, Floats
from survtrack.core.errors import InputError
from survtrack.core.splits import holdout, independent_events
from survtrack.core.times.horizons import default_taus
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.neural.screening import Screen, screened_columns
from survtrack.models.step import Records

# torch takes seconds to load, so it is imported only by the methods that train and predict.
if TYPE_CHECKING:
    from torch import nn

    from survtrack.models.neural.encoders import Subjects
    from survtrack.models.neural.rmst_learner import CurveNetwork, RMSTLearner

_FEW_COLUMNS = 30
_PILOTS = 2


class CurveModel(SurvivalModel):
    """Averages `n_networks` networks, each stopped early on its own share of the training rows.

    A subclass gives the encoder, the head, and the subjects as the encoder reads them.
    """

    takes_entry: ClassVar[bool] = False
    is_slow: ClassVar[bool] = True
    search_shortcuts: ClassVar[Mapping[str, int]] = {"n_networks": 1}
    # The search drops three configurations in four after each of these budgets.
    search_rungs: ClassVar[Mapping[str, tuple[int, ...]]] = {"max_epochs": (5, 20, 80)}

    taus: tuple[PositiveFloat, ...] | None = None
    loss: Literal["likelihood", "pseudo_values", "fast_pseudo"] = "likelihood"
    screen: Screen = "auto"
    max_features: PositiveInt = 600
    hidden_layer_sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (64, 32)
    weight_decay: NonNegativeFloat = 0.01
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    learning_rate: PositiveFloat = 0.01
    max_epochs: PositiveInt = 1000
    patience: PositiveInt = 25
    validation_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    n_networks: PositiveInt = 5
    device: Literal["cpu", "cuda"] = "cpu"

    def _encoder(self, sizes: list[int]) -> "nn.Module":
        raise NotImplementedError

    def _head(self, n_hidden: int, n_outputs: int) -> "nn.Module":
        raise NotImplementedError

    def _training_subjects(self, values: Floats) -> "Subjects":
        return self._new_subjects(values)

    def _new_subjects(self, values: Floats) -> "Subjects":
        raise NotImplementedError

    def _describe(self, network: "CurveNetwork", subjects: "Subjects") -> None:
        """Keep what `records` is to say of the first network."""

    def holds_training_rows(self) -> bool:
        return False

    def records(self) -> Records:
        return {} if self.screen == "none" else {"screened": {"feature": self.kept_names_}}

    def _fit(self, data: TrainingSet) -> None:
        y = data.outcome
        if independent_events(y, data.groups) < 2 or len(y) * self.validation_fraction < 1:
            raise InputError("There are too few subjects or events to set some aside for early stopping.")
        self._thin_knots(y)
        self.taus_ = default_taus(y) if self.taus is None else np.unique(np.asarray(self.taus, dtype=float))
        self.kept_names_ = data.features.names[screened_columns(data, self.screen, self.max_features)]
        seeds = np.random.default_rng(self.random_state).integers(2**31, size=self.n_networks).tolist()
        self.ran_out_, epochs = False, None
        if data.reselect or _FEW_COLUMNS < len(self.kept_names_) < len(data.features.names):
            epochs = round(np.mean([self._pilot_epochs(data, seed) for seed in seeds[:_PILOTS]]))
        subjects = self._training_subjects(self._inputs(data.features))
        self.weights_: list[dict[str, Array]] = []
        for seed in seeds:
            network = self._trained(data, subjects, seed, epochs).network
            if not self.weights_:
                self._describe(network.eval(), subjects)
            self.weights_.append({name: w.cpu().numpy() for name, w in network.state_dict().items()})

    def _pilot_epochs(self, data: TrainingSet, seed: int) -> int:
        """Many columns chosen with the validation rows' help would flatter them, and training would stop too late.

        So a pilot network, whose columns are chosen without those rows, finds when to stop.
        """
        rows, pilot = holdout(data.outcome, data.groups, self.validation_fraction, seed).train, copy.copy(self)
        data = replace(data, features=data.reselect(rows)) if data.reselect else data
        if not len(data.features.names):
            return 1
        pilot.kept_names_ = data.features.names[screened_columns(data[rows], self.screen, self.max_features)]
        learner = pilot._trained(data, pilot._training_subjects(pilot._inputs(data.features)), seed, None)
        self.ran_out_ |= pilot.ran_out_
        return learner.best_epoch

    def _trained(self, data: TrainingSet, subjects: "Subjects", seed: int, epochs: int | None) -> "RMSTLearner":
        """For that many epochs on all rows, or else until the loss on the seed's validation rows stops falling."""
        from survtrack.models.neural.losses import objective
        from survtrack.models.neural.rmst_learner import RMSTLearner
        from survtrack.models.neural.training import seeded

        self.family_, loss = objective(data, self.loss, self.taus_)
        held_out = holdout(data.outcome, data.groups, 0.0 if epochs else self.validation_fraction, seed).is_test
        settings = {name: getattr(self, name) for name in ("learning_rate", "weight_decay", "patience")}
        with seeded(seed, self.device):
            learner = RMSTLearner(self._network(), subjects, loss, data.weights, held_out, **settings)
            learner.run(epochs or self.max_epochs, self.device)
        self.ran_out_ |= learner.epochs == self.max_epochs
        return learner

    def _inputs(self, features: Features) -> Floats:
        """Columns go by name, so `features` may hold the kept ones alone."""
        return features.select(np.isin(features.names, self.kept_names_)).bounded()

    def _survival(self, features: Features, times: Floats) -> Floats:
        import torch

        from survtrack.models.neural.training import seeded

        subjects, exposure = self._new_subjects(self._inputs(features)), self.family_.exposure(times)
        total = np.zeros((len(features), len(times)))
        with seeded(0), torch.no_grad():
            network = self._network().eval()
            for weights in self.weights_:
                network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
                total += network(subjects, exposure).numpy()
        return np.minimum(total / len(self.weights_), 1.0)

    def _risk(self, features: Features) -> Floats:
        """Minus the RMST at the last of the taus."""
        return -self._rmst(features, self.taus_[-1:])[:, 0]

    def _network(self) -> "CurveNetwork":
        from survtrack.models.neural.rmst_learner import CurveNetwork

        sizes = [len(self.kept_names_), *self.hidden_layer_sizes]
        return CurveNetwork(self._encoder(sizes), self._head(sizes[-1], self.family_.n_outputs))
