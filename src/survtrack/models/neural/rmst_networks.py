"""Networks that regress RMST pseudo-values: one encoder and one head, in three pairings."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from survtrack.core.arrays import Array, Floats
from survtrack.core.errors import InputError
from survtrack.core.horizons import default_taus
from survtrack.core.space import Dimension
from survtrack.core.splits import holdout, independent_events
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.neural.graph import NeighbourGraph
from survtrack.stats.npmle import marginal_curve
from survtrack.stats.pseudo_values import cached_pseudo_rmst

# torch takes seconds to load, so it is imported only by the methods that train and predict.
if TYPE_CHECKING:
    from torch import nn

    from survtrack.models.neural.encoders import Subjects
    from survtrack.models.neural.rmst_learner import CurveNetwork

_CHECK_EVERY = 3
_SHARED_SPACE: dict[str, Dimension] = {
    "hidden_layer_sizes": [(64, 32), (128, 64), (256, 128)],
    "weight_decay": [0.001, 0.003, 0.01, 0.03, 0.1, 1.0],
}
_GRAPH_SPACE: dict[str, Dimension] = {"n_neighbors": [5, 10, 15, 20]}
_TREE_SPACE: dict[str, Dimension] = {"max_depth": [2, 3, 4, 5]}


class RMSTNetwork(SurvivalModel):
    """Dense layers and a linear head, unless a subclass swaps either.

    It averages `n_networks` networks, each stopped early on its own share of the training rows.
    """

    takes_entry: ClassVar[bool] = False
    is_slow: ClassVar[bool] = True
    search_shortcuts: ClassVar[Mapping[str, int]] = {"n_networks": 1}

    taus: tuple[PositiveFloat, ...] | None = None
    hidden_layer_sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (64, 32)
    weight_decay: NonNegativeFloat = 0.01
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    learning_rate: PositiveFloat = 0.01
    max_epochs: PositiveInt = 1000
    patience: PositiveInt = 24
    validation_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    n_networks: PositiveInt = 5

    def _fit(self, data: TrainingSet) -> None:
        from survtrack.models.neural.curves import CurveFamily
        from survtrack.models.neural.rmst_learner import RMSTLearner
        from survtrack.models.neural.training import seeded

        y = data.outcome
        if independent_events(y, data.groups) < 2 or len(y) * self.validation_fraction < 1:
            raise InputError("There are too few subjects or events to set some aside for early stopping.")
        taus = default_taus(y) if self.taus is None else np.unique(np.asarray(self.taus, dtype=float))
        self.family_ = CurveFamily(marginal_curve(y, data.weights), taus)
        self.n_inputs_ = len(data.features.names)
        subjects, targets = self._training_subjects(data.features.bounded()), cached_pseudo_rmst(y, taus)
        self.weights_: list[dict[str, Array]] = []
        for seed in np.random.default_rng(self.random_state).integers(2**31, size=self.n_networks).tolist():
            with seeded(seed):
                learner = RMSTLearner(
                    self._network(),
                    subjects,
                    self.family_,
                    targets,
                    data.weights,
                    holdout(y, data.groups, self.validation_fraction, seed).is_test,
                    learning_rate=self.learning_rate,
                    weight_decay=self.weight_decay,
                    patience=self.patience,
                    check_every=_CHECK_EVERY,
                )
                learner.run(self.max_epochs)
            self.weights_.append({name: w.numpy() for name, w in learner.network.state_dict().items()})

    def _survival(self, features: Features, times: Floats) -> Floats:
        import torch

        from survtrack.models.neural.training import seeded

        subjects, exposure = self._new_subjects(features.bounded()), self.family_.exposure(times)
        total = np.zeros((len(features), len(times)))
        with seeded(0), torch.no_grad():
            network = self._network().eval()
            for weights in self.weights_:
                network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
                total += network(subjects, exposure).numpy()
        return np.minimum(total / len(self.weights_), 1.0)

    def _risk(self, features: Features) -> Floats:
        """Minus the RMST at the last time that the network was trained for."""
        return -self._rmst(features, self.family_.taus[-1:])[:, 0]

    def _network(self) -> "CurveNetwork":
        from survtrack.models.neural.rmst_learner import CurveNetwork

        sizes = [self.n_inputs_, *self.hidden_layer_sizes]
        return CurveNetwork(self._encoder(sizes), self._head(sizes[-1], self.family_.n_outputs))

    def _encoder(self, sizes: list[int]) -> "nn.Module":
        from survtrack.models.neural.encoders import DenseEncoder

        return DenseEncoder(sizes, self.dropout)

    def _head(self, n_hidden: int, n_outputs: int) -> "nn.Module":
        from survtrack.models.neural.heads import LinearHead

        return LinearHead(n_hidden, n_outputs)

    def _training_subjects(self, values: Floats) -> "Subjects":
        return self._new_subjects(values)

    def _new_subjects(self, values: Floats) -> "Subjects":
        from survtrack.models.neural.encoders import lone_subjects

        return lone_subjects(values)


class GCNet(RMSTNetwork):
    """Graph convolutions over similar subjects, with a linear head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _GRAPH_SPACE

    n_neighbors: PositiveInt = 10
    root_weight: bool = True

    def _encoder(self, sizes: list[int]) -> "nn.Module":
        from survtrack.models.neural.encoders import GraphEncoder

        return GraphEncoder(sizes, self.dropout, self.root_weight)

    def _training_subjects(self, values: Floats) -> "Subjects":
        from survtrack.models.neural.encoders import graph_subjects

        self.graph_ = NeighbourGraph(values, self.n_neighbors)
        return graph_subjects(self.graph_)

    def _new_subjects(self, values: Floats) -> "Subjects":
        from survtrack.models.neural.encoders import graph_subjects

        return graph_subjects(self.graph_, values)


class NeuralDecisionTree(RMSTNetwork):
    """Dense layers, with a soft decision tree as the head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _TREE_SPACE

    max_depth: Annotated[int, Field(ge=1, le=10)] = 3

    def _head(self, n_hidden: int, n_outputs: int) -> "nn.Module":
        from survtrack.models.neural.heads import SoftTreeHead

        return SoftTreeHead(n_hidden, n_outputs, self.max_depth)


class GTSurvival(GCNet, NeuralDecisionTree):
    """Graph convolutions over similar subjects, with a soft decision tree as the head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _GRAPH_SPACE | _TREE_SPACE
