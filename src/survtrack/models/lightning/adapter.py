"""A user's LightningModule as a model."""

# Keeps help() and inspect working on names that are imported for type checking alone.
from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from survtrack.core.arrays import Array, Floats
from survtrack.core.errors import InputError
from survtrack.core.splits import holdout
from survtrack.core.stored import Stored
from survtrack.core.tables import Records
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.cox.breslow_curves import BreslowCurves
from survtrack.models.lightning.model import learning_curves
from survtrack.models.lightning.schedule import Schedule

# torch takes seconds to load, so it is imported only by the methods that train and predict.
if TYPE_CHECKING:
    from torch import Tensor

_ROWS_AT_ONCE = 4000


class LightningModel(SurvivalModel):
    """A LightningModule of your own, as a model. A subclass writes `build`, which makes the module.

    The module's steps get batches `(x, time, event)`, and its `forward(x)` gives a log hazard ratio. For another kind
    of network, also write `targets` and `survival_of`. If it has a `validation_step`, which must log `val_loss`,
    training stops early.

    Args:
        max_epochs: The most passes over the training rows.
        batch_size: The most rows in a batch. Each batch gets its share of the events.
        patience: Epochs without a lower `val_loss`, after which training stops and the best weights are kept.
        validation_fraction: The share of rows that is set aside for `validation_step`.
        device: Where it trains. It always predicts on the processor.
        random_state: Seeds the weights, the batches and the validation rows.

    Example:
        >>> class Mine(st.LightningModel):
        ...     width: int = 32
        ...     def build(self, n_features):
        ...         return MyModule(n_features, self.width)
        >>> Mine(width=8)
        Mine(width=8)
    """

    takes_intervals: ClassVar[bool] = False
    takes_entry: ClassVar[bool] = False
    is_slow: ClassVar[bool] = True
    # What `validation_step` logs. Lower is better.
    monitor: ClassVar[str] = "val_loss"

    max_epochs: PositiveInt = 100
    batch_size: PositiveInt = 256
    patience: PositiveInt = 10
    validation_fraction: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    device: Literal["cpu", "cuda"] = "cpu"

    stored = Stored("n_inputs_", "state_dict_", "learning_curve_", "breslow_")

    # What a subclass writes.

    def build(self, n_features: int) -> Any:
        """An untrained module. It is also called on loading, and the saved weights are then put in."""
        raise InputError(f"{type(self).__name__} must write `build(n_features)`, which returns its LightningModule.")

    def targets(self, data: TrainingSet) -> Sequence[Array]:
        """What follows `x` in a batch, with a row for each subject. It may set attributes that `build` reads."""
        y = data.outcome
        if y.has_intervals or y.entry is not None or np.ptp(data.weights):
            raise InputError(
                f"{type(self).__name__} gets only times and events, so it does not take weights, intervals or delayed "
                "entry. Write `targets` to hand them to its module."
            )
        return y.left, y.event.astype(float)

    def survival_of(self, module: Any, x: Tensor, times: Floats) -> Any:
        """(subjects, times), from a trained module. Without this, curves come from Breslow's baseline hazard."""
        raise NotImplementedError

    # What the platform calls.

    def records(self) -> Records:
        return learning_curves([self.learning_curve_])

    def _fit(self, data: TrainingSet) -> None:
        from survtrack.models.lightning import own_trainer
        from survtrack.models.lightning.devices import seeded

        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        columns = [data.features.bounded(), *self.targets(data)]
        self.n_inputs_ = len(data.features.names)
        with seeded(seed, self.device):
            module = self.build(self.n_inputs_)
            share = self.validation_fraction if own_trainer.validates(module) else 0.0
            is_validation = holdout(data.outcome, data.groups, share, seed).is_test
            rows = own_trainer.Rows(columns, data.outcome.event, is_validation, self.batch_size)
            schedule = Schedule(self.max_epochs, self.patience, 1, self.device)
            history = own_trainer.train(module, rows, schedule, self.monitor)
        self.state_dict_ = {name: values.cpu().numpy().copy() for name, values in module.state_dict().items()}
        self.learning_curve_ = history.columns()
        self.breslow_ = None
        if type(self).survival_of is LightningModel.survival_of:
            self.breslow_ = BreslowCurves(self._log_ratios(data.features), data)

    def _risk(self, features: Features) -> Floats:
        return super()._risk(features) if self.breslow_ is None else self._log_ratios(features)

    def _survival(self, features: Features, times: Floats) -> Floats:
        if self.breslow_ is None:
            return self._applied(lambda module, x: self.survival_of(module, x, times), features).clip(0.0, 1.0)
        return self.breslow_.survival(self._log_ratios(features), times)

    def _log_ratios(self, features: Features) -> Floats:
        outputs = self._applied(lambda module, x: module(x), features)
        if outputs.size != len(features):
            raise InputError(f"The module of {type(self).__name__} gives several numbers a row. Write `survival_of`.")
        return outputs.ravel()

    def _applied(self, function: Callable[[Any, Tensor], Any], features: Features) -> Floats:
        import torch

        from survtrack.models.lightning.devices import seeded

        x = torch.tensor(features.bounded(), dtype=torch.float32)
        with seeded(0), torch.no_grad():
            module = self.build(self.n_inputs_)
            module.load_state_dict({name: torch.tensor(values) for name, values in self.state_dict_.items()})
            module.eval()
            parts = [torch.as_tensor(function(module, part)).double() for part in x.split(_ROWS_AT_ONCE)]
        return torch.cat([torch.atleast_1d(part) for part in parts]).numpy()
