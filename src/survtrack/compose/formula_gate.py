"""The gate of a model with a formula."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from survtrack.compose.gate.gate import Admission, Gate
from survtrack.core.arrays import Array
from survtrack.core.training import Features


@dataclass(frozen=True, eq=False, kw_only=True)
class FormulaGate(Gate):
    """A row for which a term is `undefined`, as the logarithm of 0 is, gets no number and spoils no other row."""

    undefined: Callable[[Features], Array]

    def admit(self, X: Any) -> Admission:
        admitted = super().admit(X)
        own = self.undefined(admitted.features)
        is_undefined = own != ""
        # They stand in as a typical subject, whose prediction is then dropped.
        values = np.where(is_undefined[:, None], 0.0, admitted.features.values)
        problems = np.where(admitted.is_usable & is_undefined, own, admitted.problems)
        return replace(admitted, features=replace(admitted.features, values=values), problems=problems)
