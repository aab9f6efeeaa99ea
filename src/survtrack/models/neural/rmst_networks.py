"""The RMST networks: each pairs one encoder with one head."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, PositiveInt

from survtrack.core.arrays import Floats
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.space import Dimension
from survtrack.models.neural.curve_model import CurveModel
from survtrack.models.neural.graph import NeighbourGraph
from survtrack.models.presets import Presets, preset_params
from survtrack.models.step import Records

if TYPE_CHECKING:
    from torch import nn

    from survtrack.models.neural.encoders import Subjects
    from survtrack.models.neural.rmst_learner import CurveNetwork

_SHARED_SPACE: dict[str, Dimension] = {
    "hidden_layer_sizes": [(64, 32), (128, 64), (256, 128)],
    "loss": ["likelihood", "pseudo_values"],
    "weight_decay": [0.001, 0.003, 0.01, 0.03, 0.1, 1.0],
}
_GRAPH_SPACE: dict[str, Dimension] = {"n_neighbors": [5, 10, 15, 20]}
_TREE_SPACE: dict[str, Dimension] = {"max_depth": [2, 3, 4, 5]}
# A search predicts for the same few rows again and again. An explanation predicts for many, once.
_MOST_SHARED_CELLS = 50_000
_PRINTED = {
    "loss": "pseudo_values",
    "screen": "none",
    "learning_rate": 0.001,
    "weight_decay": 1.0,
    "validation_fraction": 0.1,
    "n_networks": 1,
}


class DenseNetwork(CurveModel):
    """Dense layers, with a linear head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE
    presets: ClassVar[Presets] = {"printed": _PRINTED}

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """`preset` names a set of values, which the other parameters override."""
        own = {name: value for name, value in params.items() if name != "preset"}
        return super().from_params(preset_params(cls, params.get("preset")) | own)

    def _encoder(self, sizes: list[int]) -> "nn.Module":
        from survtrack.models.neural.encoders import DenseEncoder

        return DenseEncoder(sizes, self.dropout)

    def _head(self, n_hidden: int, n_outputs: int) -> "nn.Module":
        from survtrack.models.neural.heads import LinearHead

        return LinearHead(n_hidden, n_outputs)

    def _new_subjects(self, values: Floats) -> "Subjects":
        from survtrack.models.neural.encoders import lone_subjects

        return lone_subjects(values)


class ConvolutionalNetwork(DenseNetwork):
    """Two convolution and pooling layers along the columns, then dense layers and a linear head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | {"channels": [(4, 8), (8, 16), (16, 32)]}

    channels: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (4, 8)

    def _encoder(self, sizes: list[int]) -> "nn.Module":
        from survtrack.models.neural.encoders import ConvolutionEncoder

        return ConvolutionEncoder(sizes, self.dropout, self.channels)


class GCNet(DenseNetwork):
    """Graph convolutions over similar subjects, with a linear head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _GRAPH_SPACE
    presets: ClassVar[Presets] = {"printed": _PRINTED | {"root_weight": False}}

    n_neighbors: PositiveInt = 10
    root_weight: bool = True

    def holds_training_rows(self) -> bool:
        return True

    def _encoder(self, sizes: list[int]) -> "nn.Module":
        from survtrack.models.neural.encoders import GraphEncoder

        return GraphEncoder(sizes, self.dropout, self.root_weight)

    def _training_subjects(self, values: Floats) -> "Subjects":
        from survtrack.models.neural.encoders import graph_subjects

        # A search fits many networks to the same rows.
        key = fingerprint(values, self.n_neighbors)
        self.graph_ = memoised(f"graph-{key}", lambda: NeighbourGraph(values, self.n_neighbors))
        return memoised(f"subjects-{key}", lambda: graph_subjects(self.graph_))

    def _new_subjects(self, values: Floats) -> "Subjects":
        from survtrack.models.neural.encoders import graph_subjects

        if values.size > _MOST_SHARED_CELLS:
            return graph_subjects(self.graph_, values)
        key = fingerprint(self.graph_.points, self.graph_.k, values)
        return memoised(key, lambda: graph_subjects(self.graph_, values))


class NeuralDecisionTree(DenseNetwork):
    """Dense layers, with a soft decision tree as the head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _TREE_SPACE

    max_depth: Annotated[int, Field(ge=1, le=10)] = 3

    def records(self) -> Records:
        return super().records() | {"soft_tree": self.tree_}

    def _describe(self, network: "CurveNetwork", subjects: "Subjects") -> None:
        from survtrack.models.neural.tree_table import tree_table

        self.tree_ = tree_table(network, subjects, self.kept_names_, self.family_, self.taus_)

    def _head(self, n_hidden: int, n_outputs: int) -> "nn.Module":
        from survtrack.models.neural.heads import SoftTreeHead

        return SoftTreeHead(n_hidden, n_outputs, self.max_depth)


class GTSurvival(GCNet, NeuralDecisionTree):
    """Graph convolutions over similar subjects, with a soft decision tree as the head."""

    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _GRAPH_SPACE | _TREE_SPACE
