"""XGBoost's trees, from the bytes that a model stores."""

import re
from typing import TYPE_CHECKING

from survtrack.core.arrays import Array
from survtrack.core.errors import InputError

if TYPE_CHECKING:
    from xgboost import Booster

_OLDEST = (3, 1, 1)


def load_booster(stored: Array) -> Booster:
    """An older XGBoost would load the trees without their intercept, and say nothing."""
    import xgboost

    if tuple(map(int, re.findall(r"\d+", xgboost.__version__)[:3])) < _OLDEST:
        raise InputError(f"XGBoost {xgboost.__version__} misreads saved trees. Install 3.1.1 or later.")
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(stored))
