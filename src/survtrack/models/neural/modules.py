"""The RMST networks as LightningModules. Each pairs one encoder with one head."""

from collections.abc import Sequence

from torch import Tensor, nn

from survtrack.models.lightning.module import SurvivalModule
from survtrack.models.neural.batches import CurveBatch
from survtrack.models.neural.curves import Curving
from survtrack.models.neural.encoders import ConvolutionEncoder, DenseEncoder, GraphEncoder, Subjects
from survtrack.models.neural.heads import Head, LinearHead, SoftTreeHead


class CurveModule(SurvivalModule):
    """An encoder with a head."""

    encoder: nn.Module
    head: Head

    def forward(self, subjects: Subjects, curves: Curving) -> Tensor:
        """Survival as (subjects, times), or incidences as (subjects, causes, times), as a family's `curves` give."""
        return self.head(self.encoder(subjects), curves)

    def loss(self, batch: CurveBatch) -> Tensor:
        return batch.losses(self.head, self.encoder(batch.subjects)) @ batch.weights


class GTSurvivalModule(CurveModule):
    """Graph convolutions over similar subjects, with a soft decision tree as the head.

    Args:
        n_features: The number of prepared columns.
        n_outputs: The number of log hazard ratios that shape a curve.
        hidden_layer_sizes: The width of each hidden layer.
        dropout: The share of hidden values that are dropped in training.
        learning_rate: Adam's.
        weight_decay: On the weight matrices alone.
        root_weight: Whether a subject's own features are kept beside its neighbourhood's.
        max_depth: The depth of the soft tree.

    Example:
        >>> module, data = st.make_model("gtsurvival").to_lightning(X, y)
        >>> isinstance(module, st.GTSurvivalModule)
        True
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        hidden_layer_sizes: Sequence[int] = (64, 32),
        dropout: float = 0.1,
        learning_rate: float = 0.01,
        weight_decay: float = 0.01,
        root_weight: bool = True,
        max_depth: int = 3,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.save_hyperparameters()
        self.encoder = GraphEncoder([n_features, *hidden_layer_sizes], dropout, root_weight)
        self.head = SoftTreeHead(hidden_layer_sizes[-1], n_outputs, max_depth)


class GCNetModule(CurveModule):
    """Graph convolutions over similar subjects, with a linear head.

    Args:
        n_features: The number of prepared columns.
        n_outputs: The number of log hazard ratios that shape a curve.
        hidden_layer_sizes: The width of each hidden layer.
        dropout: The share of hidden values that are dropped in training.
        learning_rate: Adam's.
        weight_decay: On the weight matrices alone.
        root_weight: Whether a subject's own features are kept beside its neighbourhood's.

    Example:
        >>> module, data = st.make_model("gcnet").to_lightning(X, y)
        >>> isinstance(module, st.GCNetModule)
        True
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        hidden_layer_sizes: Sequence[int] = (64, 32),
        dropout: float = 0.1,
        learning_rate: float = 0.01,
        weight_decay: float = 0.01,
        root_weight: bool = True,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.save_hyperparameters()
        self.encoder = GraphEncoder([n_features, *hidden_layer_sizes], dropout, root_weight)
        self.head = LinearHead(hidden_layer_sizes[-1], n_outputs)


class NDFModule(CurveModule):
    """Dense layers, with a soft decision tree as the head.

    Args:
        n_features: The number of prepared columns.
        n_outputs: The number of log hazard ratios that shape a curve.
        hidden_layer_sizes: The width of each hidden layer.
        dropout: The share of hidden values that are dropped in training.
        learning_rate: Adam's.
        weight_decay: On the weight matrices alone.
        max_depth: The depth of the soft tree.

    Example:
        >>> module, data = st.make_model("ndf").to_lightning(X, y)
        >>> isinstance(module, st.NDFModule)
        True
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        hidden_layer_sizes: Sequence[int] = (64, 32),
        dropout: float = 0.1,
        learning_rate: float = 0.01,
        weight_decay: float = 0.01,
        max_depth: int = 3,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.save_hyperparameters()
        self.encoder = DenseEncoder([n_features, *hidden_layer_sizes], dropout)
        self.head = SoftTreeHead(hidden_layer_sizes[-1], n_outputs, max_depth)


class DenseModule(CurveModule):
    """Dense layers, with a linear head."""

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        hidden_layer_sizes: Sequence[int] = (64, 32),
        dropout: float = 0.1,
        learning_rate: float = 0.01,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.save_hyperparameters()
        self.encoder = DenseEncoder([n_features, *hidden_layer_sizes], dropout)
        self.head = LinearHead(hidden_layer_sizes[-1], n_outputs)


class PublishedModule(DenseModule):
    """The same, for a loss that may compare subjects, and so does its own weighting."""

    def loss(self, batch: CurveBatch) -> Tensor:
        return batch.losses(self.head.outputs(self.encoder(batch.subjects)), batch.weights)


class ConvolutionModule(CurveModule):
    """Convolutions along the columns, then dense layers and a linear head."""

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        hidden_layer_sizes: Sequence[int] = (64, 32),
        dropout: float = 0.1,
        learning_rate: float = 0.01,
        weight_decay: float = 0.01,
        channels: Sequence[int] = (4, 8),
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        self.save_hyperparameters()
        self.encoder = ConvolutionEncoder([n_features, *hidden_layer_sizes], dropout, channels)
        self.head = LinearHead(hidden_layer_sizes[-1], n_outputs)
