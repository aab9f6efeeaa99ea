"""The neural classifier of survival time."""

import functools
import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import softmax

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.space import Dimension
from survtrack.core.splits import holdout, independent_events
from survtrack.core.times.classes import class_probabilities
from survtrack.core.training import TrainingSet
from survtrack.models.classes.base import TimeClassifier
from survtrack.models.classes.evidence import possible_classes
from survtrack.models.step import Records
from survtrack.stats.npmle import marginal_curve


class ANN(TimeClassifier):
    """A neural network that gives the chance of each survival class.

    On a large table, batches grow beyond `batch_size` so that an epoch has at most `max_batches`, and the
    learning rate grows with the root of their size.
    """

    is_slow: ClassVar[bool] = True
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
    device: Literal["cpu", "cuda"] = "cpu"
    validation_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.15

    def _fit_classes(self, data: TrainingSet) -> None:
        # torch takes seconds to load, and only training needs it.
        from survtrack.models.classes.learner import ClassLearner, perceptron
        from survtrack.models.neural.training import seeded

        y, x, edges = data.outcome, data.features.bounded(), self.classes_.edges
        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        is_validation = holdout(y, data.groups, self.validation_fraction, seed).is_test
        if independent_events(y, data.groups) < 2 or not is_validation.any():
            raise InputError("Early stopping needs more subjects and events than these. Choose a simpler model.")
        asked = math.ceil((~is_validation).sum() / self.batch_size)
        n_batches = min(asked, self.max_batches or asked)
        marginal = marginal_curve(y, data.weights)
        with seeded(seed, self.device):
            shares = class_probabilities(marginal.survival(edges))
            learner = ClassLearner(
                perceptron([x.shape[1], *self.hidden_layer_sizes], self.activation, self.dropout, shares),
                x,
                possible_classes(y, edges, marginal),
                data.weights,
                is_validation,
                n_batches,
                learning_rate=self.learning_rate * math.sqrt(asked / n_batches),
                weight_decay=self.weight_decay,
                patience=self.patience,
            )
            learner.run(self.max_epochs, self.device)
        arrays = [values.numpy() for values in learner.network.state_dict().values()]
        self.weights_, self.biases_, self.sources_ = arrays[::2], arrays[1::2], data.features.sources
        self.training_loss_ = np.array(learner.training_losses)
        self.validation_loss_ = np.array(learner.validation_losses)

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
        shares, epochs = self.connection_weights(), np.arange(1, len(self.training_loss_) + 1)
        return {
            "class_losses": {"epoch": epochs, "training": self.training_loss_, "validation": self.validation_loss_},
            "connection_weights": {"feature": shares.index.to_numpy(str), "percent": shares.to_numpy()},
        }
