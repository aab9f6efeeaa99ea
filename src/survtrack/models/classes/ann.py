"""The neural classifier of survival time."""

import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import softmax

from survtrack.core.arrays import Array, Floats
from survtrack.core.errors import InputError
from survtrack.core.space import Dimension
from survtrack.core.splits import holdout, independent_events
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.times.classes import class_probabilities
from survtrack.core.training import TrainingSet
from survtrack.models.classes.base import TimeClassifier
from survtrack.models.classes.evidence import possible_classes
from survtrack.models.lightning.model import NetworkModel, learning_curves
from survtrack.models.lightning.schedule import History, Schedule
from survtrack.stats.npmle import marginal_curve

if TYPE_CHECKING:
    from survtrack.models.classes.module import ANNModule
    from survtrack.models.lightning.module import SurvivalData


CLASS_LOSSES = TableSpec("class_losses", ["epoch", "training", "validation"], per_subject=False)
CONNECTION_WEIGHTS = TableSpec("connection_weights", ["feature", "percent"], per_subject=False)


class ANN(TimeClassifier, NetworkModel):
    """A neural network that gives the chance of each survival class.

    On a large table, batches grow beyond `batch_size` so that an epoch has at most `max_batches`, and the
    learning rate grows with the root of their size.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {
        "hidden_layer_sizes": [(32, 16), (64, 32, 16), (128, 64, 32), (128, 64, 32, 16)],
        "activation": ["relu", "tanh"],
        "dropout": [0.2, 0.3, 0.4],
        "batch_size": [32, 64],
        "learning_rate": [0.001, 0.01, 0.1],
        "max_epochs": [10, 20, 30, 50, 100, 200],
        "patience": [5, 10, 20, 30, 50],
    }

    hidden_layer_sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (64, 32, 16)
    activation: Literal["relu", "tanh"] = "relu"
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    weight_decay: NonNegativeFloat = 0.0
    learning_rate: PositiveFloat = 0.001
    batch_size: PositiveInt = 32
    max_batches: PositiveInt | None = 24
    max_epochs: PositiveInt = 50
    patience: PositiveInt = 10
    validation_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.15

    stored = Stored("weights_", "biases_", "sources_", "training_loss_", "validation_loss_")

    def _fit_classes(self, data: TrainingSet) -> None:
        from survtrack.models.lightning.devices import seeded

        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        with seeded(seed, self.device):
            module, batches = self._untrained(data, seed)
            history = self._train(module, batches, Schedule(self.max_epochs, self.patience, 1, self.device))
        self._keep(data, module, history)

    def _untrained(self, data: TrainingSet, seed: int) -> tuple[ANNModule, SurvivalData]:
        from survtrack.models.classes.module import ANNModule, class_data

        y = data.outcome
        is_validation = holdout(y, data.groups, self.validation_fraction, seed).is_test
        if independent_events(y, data.groups) < 2 or not is_validation.any():
            raise InputError("Early stopping needs more subjects and events than these. Choose a simpler model.")
        asked = math.ceil((~is_validation).sum() / self.batch_size)
        n_batches = min(asked, self.max_batches or asked)
        marginal = marginal_curve(y, data.weights)
        module = ANNModule(
            n_features=len(data.features.names),
            class_shares=class_probabilities(marginal.survival(self.classes_.edges)).tolist(),
            hidden_layer_sizes=self.hidden_layer_sizes,
            activation=self.activation,
            dropout=self.dropout,
            learning_rate=self.learning_rate * math.sqrt(asked / n_batches),
            weight_decay=self.weight_decay,
        )
        evidence = possible_classes(y, self.classes_.edges, marginal)
        return module, class_data(data.features.bounded(), evidence, data.weights, is_validation, n_batches)

    def _adopt(self, data: TrainingSet, module: Any) -> None:
        self._keep(data, module, History())
        self._fit_curves(data)

    def _keep(self, data: TrainingSet, module: ANNModule, history: History) -> None:
        """As arrays, so that predicting needs no torch."""
        arrays = [values.numpy().copy() for values in module.state_dict().values()]
        self.weights_ = arrays[::2]
        self.biases_ = arrays[1::2]
        self.sources_ = data.features.sources
        self.training_loss_ = np.array(history.training)
        self.validation_loss_ = np.array(history.validation)

    def _probabilities(self, x: Floats) -> Floats:
        for weights, biases in zip(self.weights_[:-1], self.biases_[:-1], strict=True):
            x = x @ weights.T + biases
            x = np.maximum(x, 0.0) if self.activation == "relu" else np.tanh(x)
        return softmax(x @ self.weights_[-1].T + self.biases_[-1], axis=1)

    def connection_weights(self) -> pd.Series:
        """Each column's percentage of the product of the absolute weight matrices, a category's levels pooled."""
        paths = functools.reduce(np.matmul, [np.abs(weights, dtype=float) for weights in self.weights_[::-1]])
        pooled = pd.Series(paths.sum(axis=0)).groupby(self.sources_).sum()
        return (100 * pooled / pooled.sum()).sort_values(ascending=False)

    def holds_training_rows(self) -> bool:
        return False

    def records(self) -> Records:
        shares = self.connection_weights()
        epochs = np.arange(1, len(self.training_loss_) + 1)
        losses: dict[str, Array] = {
            "epoch": epochs,
            "training": self.training_loss_,
            "validation": self.validation_loss_,
        }
        weights = CONNECTION_WEIGHTS.record(feature=shares.index.to_numpy(str), percent=shares.to_numpy())
        return CLASS_LOSSES.record(**losses) | learning_curves([losses]) | weights
