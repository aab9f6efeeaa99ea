"""The RMST networks as estimators."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from survtrack.core.arrays import Floats
from survtrack.core.cache import fingerprint, memoised
from survtrack.core.outcome import Outcome
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import TrainingSet
from survtrack.models.neural.curve_model import CurveModel
from survtrack.models.neural.graph import NeighbourGraph
from survtrack.stats.pseudo_values import pseudo_refusal

if TYPE_CHECKING:
    from survtrack.models.neural.batches import LossOfRows
    from survtrack.models.neural.encoders import Subjects
    from survtrack.models.neural.modules import CurveModule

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

SOFT_TREE = TableSpec("soft_tree", ["node", "share", "tau", "rmst", "feature", "correlation"], per_subject=False)
SOFT_TREE_RISKS = TableSpec("soft_tree_risks", ["node", "cause", "incidence"], per_subject=False)


class DenseNetwork(CurveModel):
    """Dense layers, with a linear head."""

    module_name: ClassVar[str] = "DenseModule"
    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"printed": _PRINTED}

    loss: Literal["likelihood", "pseudo_values", "fast_pseudo"] = "likelihood"

    def refusal(self, y: Outcome) -> str | None:
        if refused := super().refusal(y):
            return refused
        if self.loss != "likelihood" and (refused := pseudo_refusal(y)):
            return f"{refused}, unless `loss` is likelihood"
        return None

    def _objective(self, data: TrainingSet) -> tuple[Any, LossOfRows]:
        from survtrack.models.neural.losses import objective

        return objective(data, self.loss, self.taus_)


class ConvolutionalNetwork(DenseNetwork):
    """Two convolution and pooling layers along the columns, then dense layers and a linear head."""

    module_name: ClassVar[str] = "ConvolutionModule"
    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | {"channels": [(4, 8), (8, 16), (16, 32)]}

    channels: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (4, 8)


class GCNet(DenseNetwork):
    """Graph convolutions over similar subjects, with a linear head."""

    takes_illness_death: ClassVar[bool] = True
    module_name: ClassVar[str] = "GCNetModule"
    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _GRAPH_SPACE
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"printed": _PRINTED | {"root_weight": False}}

    n_neighbors: PositiveInt = 10
    root_weight: bool = True

    stored = Stored("graph_")

    def holds_training_rows(self) -> bool:
        return True

    def _training_subjects(self, values: Floats) -> Subjects:

        # A search fits many networks to the same rows.
        key = fingerprint(values, self.n_neighbors)
        self.graph_ = memoised(f"graph-{key}", lambda: NeighbourGraph(values, self.n_neighbors))
        return self._graph_subjects()

    def _graph_subjects(self) -> Subjects:
        from survtrack.models.neural.encoders import graph_subjects

        key = fingerprint("subjects", self.graph_.points, self.graph_.neighbours, self.graph_.offsets)
        return memoised(key, lambda: graph_subjects(self.graph_))

    def _made_ready(self, networks: list[CurveModule]) -> list[CurveModule]:
        import torch

        from survtrack.models.lightning.devices import seeded

        training = self._graph_subjects().to(torch.float64)
        with seeded(0):
            for network in super()._made_ready(networks):
                network.encoder.remember(training)
        return networks

    def _new_subjects(self, values: Floats) -> Subjects:
        from survtrack.models.neural.encoders import graph_subjects

        if values.size > _MOST_SHARED_CELLS:
            return graph_subjects(self.graph_, values)
        key = fingerprint(self.graph_.points, self.graph_.k, values)
        return memoised(key, lambda: graph_subjects(self.graph_, values))


class NeuralDecisionTree(DenseNetwork):
    """Dense layers, with a soft decision tree as the head."""

    takes_illness_death: ClassVar[bool] = True
    module_name: ClassVar[str] = "NDFModule"
    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _TREE_SPACE

    max_depth: Annotated[int, Field(ge=1, le=10)] = 3

    stored = Stored("tree_", optional=["tree_risks_"])

    def records(self) -> Records:
        risks = SOFT_TREE_RISKS.record(**self.tree_risks_) if self.causes_ else {}
        return super().records() | SOFT_TREE.record(**self.tree_) | risks

    def _module(self) -> CurveModule:
        module = super()._module()
        if self.causes_:
            module.head.lean_at_random()
        return module

    def _describe(self, network: CurveModule, subjects: Subjects) -> None:
        from survtrack.models.neural.tree_table import FittedTree

        tree = FittedTree(network, subjects, self.family_)
        self.tree_ = tree.nodes(self.kept_names_, self.taus_)
        if self.causes_:
            self.tree_risks_ = tree.risks(self.causes_, self.taus_)


class GTSurvival(GCNet, NeuralDecisionTree):
    """Graph convolutions over similar subjects, with a soft decision tree as the head."""

    module_name: ClassVar[str] = "GTSurvivalModule"
    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE | _GRAPH_SPACE | _TREE_SPACE
