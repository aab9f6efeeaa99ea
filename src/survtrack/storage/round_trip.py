"""Whether a fitted model survives being saved."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from survtrack.core.errors import InputError
from survtrack.core.trust import trusting
from survtrack.models.base import SurvivalModel
from survtrack.storage import archive


def check_round_trip(model: SurvivalModel, X: Any) -> list[str]:
    """Save and load the caller's own model, and compare its predictions. Returns the foreign code that it runs."""
    times = np.linspace(0, model.follow_up_, 5)
    features = model.prepare(X)
    before = np.append(model.predict(features), model.incidences(features, times))
    try:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.npz")
            file.write_bytes(archive.to_bytes(model))
            paths = archive.foreign_code(file)
            with trusting(paths):
                loaded = archive.load(file, SurvivalModel)
        after = np.append(loaded.predict(features), loaded.incidences(features, times))
    except Exception as error:
        cause = str(error).rpartition("is not a saved SurvivalModel: ")[2].rstrip(".")
        raise InputError(
            f"It cannot be saved and loaded again: {cause}. Keep what it learns in attributes that do not start with "
            "an underscore, and define its classes and functions at the top of a module, with no lambda."
        ) from error
    if not np.allclose(before, after, rtol=1e-6, atol=1e-9, equal_nan=True):
        raise InputError(
            "It predicts otherwise once it is saved and loaded again. Keep all that it learns in attributes that do "
            "not start with an underscore, and draw no random number in predicting."
        )
    return paths
