"""The published networks that a new method is compared with, on our encoder and training loop."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.cox.breslow_curves import BreslowCurves
from survtrack.models.neural.curve_model import CurveModel
from survtrack.models.neural.screening import Screen

if TYPE_CHECKING:
    from torch import nn

    from survtrack.models.neural.batches import LossOfRows
    from survtrack.models.neural.time_bins import TimeBins

_SHARED_SPACE: dict[str, Dimension] = {
    "hidden_layer_sizes": [(32,), (64, 32), (128, 64)],
    "weight_decay": [0.001, 0.003, 0.01, 0.03, 0.1],
    "dropout": [0.1, 0.3],
}
_BIN_SPACE: dict[str, Dimension] = _SHARED_SPACE | {"n_bins": [10, 20, 40]}


class PublishedNetwork(CurveModel):
    """As in their papers, these read every column, and are one network unless `n_networks` asks for more."""

    module_name: ClassVar[str] = "PublishedModule"

    screen: Screen = "none"
    n_networks: PositiveInt = 1
    learning_rate: PositiveFloat = 0.02
    patience: PositiveInt = 10

    def _family(self, data: TrainingSet) -> Any:
        """What turns outputs into curves."""
        raise NotImplementedError

    def _loss(self, y: Outcome) -> nn.Module:
        raise NotImplementedError

    def _objective(self, data: TrainingSet) -> tuple[Any, LossOfRows]:
        return self._family(data), lambda rows: self._loss(data.outcome[rows])


class DeepSurv(PublishedNetwork):
    """DeepSurv: a network's output in place of Cox's linear predictor."""

    takes_intervals: ClassVar[bool] = False
    learns_causes: ClassVar[bool] = False
    search_space: ClassVar[Mapping[str, Dimension]] = _SHARED_SPACE

    stored = Stored("breslow_")

    def _family(self, data: TrainingSet) -> None:
        """Its baseline hazard is estimated after training."""

    def _loss(self, y: Outcome) -> nn.Module:
        from survtrack.models.neural.baseline_losses import CoxLoss

        return CoxLoss(y)

    def _n_outputs(self) -> int:
        return 1

    def _thin_knots(self, y: Outcome) -> None:
        """Its curves have a step at each event."""

    def _fit(self, data: TrainingSet) -> None:
        super()._fit(data)
        self.breslow_ = BreslowCurves(self._risk(data.features), data)

    def _adopt(self, data: TrainingSet, module: Any) -> None:
        super()._adopt(data, module)
        self.breslow_ = BreslowCurves(self._risk(data.features), data)

    def _risk(self, features: Features) -> Floats:
        return self._averaged(features, lambda outputs: outputs[:, 0])

    def _survival(self, features: Features, times: Floats) -> Floats:
        return self.breslow_.survival(self._risk(features), times)


class MTLR(PublishedNetwork):
    """Neural multi-task logistic regression: an output for the end of each bin of time."""

    learns_causes: ClassVar[bool] = False
    search_space: ClassVar[Mapping[str, Dimension]] = _BIN_SPACE

    n_bins: Annotated[int, Field(ge=2, le=500)] = 10
    # Its outputs add up over the bins, so a larger step would throw the cohort's mean risk off.
    learning_rate: PositiveFloat = 0.01

    def _family(self, data: TrainingSet) -> TimeBins:
        from survtrack.models.neural.time_bins import TimeBins

        return TimeBins(data, self.n_bins, is_cumulative=True)

    def _loss(self, y: Outcome) -> nn.Module:
        from survtrack.models.neural.baseline_losses import BinLoss

        return BinLoss(self.family_, y)


class DeepHit(PublishedNetwork):
    """DeepHit: a chance for each cause in each bin of time, learned by likelihood and by ranking."""

    takes_intervals: ClassVar[bool] = False
    takes_entry: ClassVar[bool] = False
    search_space: ClassVar[Mapping[str, Dimension]] = _BIN_SPACE | {
        "ranking_weight": [0.0, 0.25, 1.0, 4.0],
        "sigma": [0.1, 0.3, 1.0],
    }

    n_bins: Annotated[int, Field(ge=2, le=500)] = 10
    ranking_weight: NonNegativeFloat = 1.0
    # Any less, and exp(1 / sigma) would overflow.
    sigma: Annotated[float, Field(ge=0.05)] = 0.1

    def _family(self, data: TrainingSet) -> TimeBins:
        from survtrack.models.neural.time_bins import TimeBins

        return TimeBins(data, self.n_bins, is_cumulative=False)

    def _loss(self, y: Outcome) -> nn.Module:
        from survtrack.models.neural.baseline_losses import BinLoss

        return BinLoss(self.family_, y, self.ranking_weight, self.sigma)
