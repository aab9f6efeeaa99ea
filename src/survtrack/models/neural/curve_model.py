"""What the networks that give curves share: screening, early stopping and averaging."""

import copy
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from survtrack.core.arrays import Array, Flags, Floats
from survtrack.core.errors import InputError
from survtrack.core.splits import holdout, independent_events
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.times.horizons import default_taus
from survtrack.core.training import Features, TrainingSet
from survtrack.models.lightning.model import NetworkModel, learning_curves
from survtrack.models.lightning.schedule import History, Schedule
from survtrack.models.neural.screening import Screen, screened_columns
from survtrack.stats.joined_hazards import between_steps

# torch takes seconds to load, so it is imported only by the methods that train and predict.
if TYPE_CHECKING:
    from survtrack.models.lightning.module import SurvivalData
    from survtrack.models.neural.batches import LossOfRows
    from survtrack.models.neural.curves import Curving
    from survtrack.models.neural.encoders import Subjects
    from survtrack.models.neural.modules import CurveModule
    from survtrack.models.neural.transitions import TransitionFamily

_FEW_COLUMNS = 30
_PILOTS = 2
_CHECK_EVERY = 5
# In log-likelihood, over all validation rows. A useless parameter gains twice this on average where it is fitted.
_LEAST_TOTAL_GAIN = 0.25
_LEAST_GAIN_PER_RATE = 0.1
# Where events compete, the full decay wipes out a weaker cause's signal while the network learns a stronger one's.
_DECAY_SHARE_WITH_CAUSES = 0.25
# Kept beside the models, so that none is copied, pickled or stored with them.
_ready_networks: WeakKeyDictionary[CurveModel, list[CurveModule]] = WeakKeyDictionary()

SCREENED = TableSpec("screened", ["feature"], per_subject=False)


class CurveModel(NetworkModel):
    """Averages `n_networks` networks, each stopped early on its own share of the training rows.

    A subclass names its module, and gives its `_objective`.
    """

    learns_causes: ClassVar[bool] = True
    search_shortcuts: ClassVar[Mapping[str, int]] = {"n_networks": 1}
    # A class of `modules`, by name, so that torch loads only when it is needed.
    module_name: ClassVar[str]
    search_rungs: ClassVar[Mapping[str, tuple[int, ...]]] = {"max_epochs": (5, 20, 80)}

    taus: tuple[PositiveFloat, ...] | None = None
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

    stored = Stored("taus_", "kept_names_", "ran_out_", "weights_", "family_", "learning_curves_")

    def _objective(self, data: TrainingSet) -> tuple[Any, LossOfRows]:
        """The family that turns outputs into curves, and the loss."""
        raise NotImplementedError

    def _n_outputs(self) -> int:
        return self.family_.n_outputs

    def _training_subjects(self, values: Floats) -> Subjects:
        return self._new_subjects(values)

    def _new_subjects(self, values: Floats) -> Subjects:
        from survtrack.models.neural.encoders import lone_subjects

        return lone_subjects(values)

    def _describe(self, network: CurveModule, subjects: Subjects) -> None:
        """Keep what `records` is to say of the first network."""

    def holds_training_rows(self) -> bool:
        return False

    def used_whole_budget(self) -> bool:
        return self.ran_out_

    def used_columns(self, names: Array) -> Flags:
        return np.isin(names, self.kept_names_)

    def narrowed(self, features: Features) -> Features:
        return features.select(self.used_columns(features.names))

    def records(self) -> Records:
        screened = {} if self.screen == "none" else SCREENED.record(feature=self.kept_names_)
        return screened | learning_curves(self.learning_curves_)

    def _fit(self, data: TrainingSet) -> None:
        self._settle_inputs(data)
        seeds = np.random.default_rng(self.random_state).integers(2**31, size=self.n_networks).tolist()
        epochs = None
        if data.reselect or _FEW_COLUMNS < len(self.kept_names_) < len(data.features.names):
            epochs = round(np.mean([self._pilot_epochs(data, seed) for seed in seeds[:_PILOTS]]))
        subjects = self._training_subjects(self._inputs(data.features))
        networks = []
        for seed in seeds:
            module, history = self._trained(data, subjects, seed, epochs)
            self._keep(module, subjects)
            self.learning_curves_.append(history.columns())
            networks.append(module)
        if self.trainer == "lean":
            # A Trainer's modules would keep it alive, with the training rows.
            _ready_networks[self] = self._made_ready(networks)

    def _settle_inputs(self, data: TrainingSet) -> None:
        y = data.outcome
        if independent_events(y, data.groups) < 2 or len(y) * self.validation_fraction < 1:
            raise InputError("There are too few subjects or events to set some aside for early stopping.")
        self._thin_knots(y)
        self.taus_ = default_taus(y) if self.taus is None else np.unique(np.asarray(self.taus, dtype=float))
        self.kept_names_ = data.features.names[screened_columns(data, self.screen, self.max_features)]
        self.ran_out_ = False
        _ready_networks.pop(self, None)
        self.weights_: list[dict[str, Array]] = []
        self.learning_curves_: list[dict[str, Array]] = []

    def _keep(self, module: CurveModule, subjects: Subjects) -> None:
        if not self.weights_:
            self._describe(module.eval(), subjects)
        self.weights_.append({name: values.numpy().copy() for name, values in module.state_dict().items()})

    def _untrained(self, data: TrainingSet, seed: int) -> tuple[CurveModule, SurvivalData]:
        self._settle_inputs(data)
        subjects = self._training_subjects(self._inputs(data.features))
        batches = self._batches(data, subjects, seed, self.validation_fraction)
        return self._module(), batches

    def _adopt(self, data: TrainingSet, module: Any) -> None:
        self._keep(module, self._training_subjects(self._inputs(data.features)))

    def _pilot_epochs(self, data: TrainingSet, seed: int) -> int:
        """Many columns chosen with the validation rows' help would flatter them, and training would stop too late.

        So a pilot network, whose columns are chosen without those rows, finds when to stop.
        """
        rows = holdout(data.outcome, data.groups, self.validation_fraction, seed).train
        pilot = copy.copy(self)
        data = replace(data, features=data.reselect(rows)) if data.reselect else data
        if not len(data.features.names):
            return 1
        pilot.kept_names_ = data.features.names[screened_columns(data[rows], self.screen, self.max_features)]
        _, history = pilot._trained(data, pilot._training_subjects(pilot._inputs(data.features)), seed, None)
        self.ran_out_ |= pilot.ran_out_
        return history.best_epoch

    def _trained(
        self, data: TrainingSet, subjects: Subjects, seed: int, epochs: int | None
    ) -> tuple[CurveModule, History]:
        """For that many epochs on all rows, or else until the loss on the seed's validation rows stops falling."""
        from survtrack.models.lightning.devices import seeded

        batches = self._batches(data, subjects, seed, 0.0 if epochs else self.validation_fraction)
        most = epochs or self.max_epochs
        schedule = Schedule(most, self.patience, min(_CHECK_EVERY, most), self.device, self._least_gain(data))
        with seeded(seed, self.device):
            module = self._module()
            history = self._train(module, batches, schedule)
        self.ran_out_ |= history.epochs_run == self.max_epochs
        return module, history

    def _least_gain(self, data: TrainingSet) -> float:
        """The least fall in the mean validation loss that is worth training on for. Slower learning gains less."""
        n_validation = len(data) * self.validation_fraction
        return min(_LEAST_TOTAL_GAIN / n_validation, _LEAST_GAIN_PER_RATE * self.learning_rate)

    def _batches(self, data: TrainingSet, subjects: Subjects, seed: int, validation_share: float) -> SurvivalData:
        """It also sets `family_`."""
        from survtrack.models.neural.batches import curve_data

        self.family_, loss_of = self._objective(data)
        return curve_data(data, subjects, loss_of, holdout(data.outcome, data.groups, validation_share, seed))

    def _inputs(self, features: Features) -> Floats:
        """Columns go by name, so `features` may hold the kept ones alone."""
        return self.narrowed(features).bounded()

    def _survival(self, features: Features, times: Floats) -> Floats:
        return np.minimum(self._averaged(features, self.family_.curves(times)), 1.0)

    def _incidences(self, features: Features, times: Floats) -> Floats:
        return np.minimum(self._averaged(features, self.family_.curves(times)), 1.0)

    def _after_onset(self, features: Features, times: Floats) -> Floats:
        """The hazards of all leaves and networks, each by how likely it is that the subject is ill and alive there."""
        family = cast("TransitionFamily", self.family_)
        ill, dying = self._averaged(features, family.while_ill()).swapaxes(0, 1)
        at_edges = np.pad((dying / ill).cumsum(axis=1), ((0, 0), (1, 0)))
        return between_steps(at_edges, family.edges, times)

    def _averaged(self, features: Features, curves: Curving) -> Floats:
        import torch

        from survtrack.models.lightning.devices import seeded

        # In single precision, a row's rounding would depend on its place in the table.
        subjects = self._new_subjects(self._inputs(features)).to(torch.float64)
        total = np.zeros(())
        with seeded(0), torch.no_grad():
            for network in self._networks():
                total = total + network(subjects, lambda outputs: curves(outputs.float()).double()).numpy()
        return total / len(self.weights_)

    def _networks(self) -> list[CurveModule]:
        """The fitted networks, ready to predict. Building one takes longer than a small prediction."""
        import torch

        if self not in _ready_networks:
            networks = [self._module() for _ in self.weights_]
            for network, weights in zip(networks, self.weights_, strict=True):
                network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
            _ready_networks[self] = self._made_ready(networks)
        return _ready_networks[self]

    def _made_ready(self, networks: list[CurveModule]) -> list[CurveModule]:
        return [network.double().eval().requires_grad_(False) for network in networks]

    def _risk(self, features: Features) -> Floats:
        """Minus the time spared the event of interest, up to the last of the taus."""
        return -self.spared_time(features, self.taus_[-1:])[:, 0]

    def _module(self) -> CurveModule:
        """It takes those of this model's parameters that it has by the same name."""
        module_class = pkgutil.resolve_name(f"survtrack.models.neural.modules:{self.module_name}")
        taken = inspect.signature(module_class).parameters
        settings = {name: value for name, value in self.get_params(deep=False).items() if name in taken}
        if self.causes_:
            settings["weight_decay"] *= _DECAY_SHARE_WITH_CAUSES
        return module_class(len(self.kept_names_), self._n_outputs(), **settings)
