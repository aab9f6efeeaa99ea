"""The contract that every selector keeps."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from survtrack.core.arrays import Array, Flags
from survtrack.core.cache import cached, fingerprint
from survtrack.core.stored import Stored
from survtrack.core.training import TrainingSet
from survtrack.models.step import OutcomeEstimator


class Selector(OutcomeEstimator):
    """Chooses among the omics columns and passes clinical ones on; without omics, it chooses among all."""

    # If so, it chooses in each block as if there were no other, so that a large block cannot crowd out a small one.
    screens_each_block: ClassVar[bool] = False

    stored = Stored("support_", "had_choice_")

    def _choose(self, data: TrainingSet, candidates: Flags) -> Flags:
        """For each column flagged in `candidates`, whether to keep it."""
        raise NotImplementedError

    def holds_training_rows(self) -> bool:
        return False

    def fit_prepared(self, data: TrainingSet) -> Self:
        self.check_fit(data.outcome)
        candidates = data.features.is_candidate
        self.support_ = ~candidates
        self.had_choice_ = bool(candidates.any())
        blocks = data.features.omics_blocks()
        if self.screens_each_block and len(blocks) > 1:
            for name, columns in blocks.items():
                own = data.select(data.features.with_only(name))
                self.support_[columns] = self._choose(own, own.features.is_omics)
        elif self.had_choice_:
            self.support_[candidates] = self._choose(data, candidates)
        return self

    def _remembered(self, data: TrainingSet, ignoring: set[str], compute: Callable[[], Array]) -> Array:
        """`compute()`, done once for these rows and parameters. Those in `ignoring` only act on its result."""
        if self.random_state is None:
            return compute()
        settings: dict[str, Any] = {name: value for name, value in self.get_params().items() if name not in ignoring}
        return cached(fingerprint(type(self).__name__, settings, data.fingerprint), compute)
