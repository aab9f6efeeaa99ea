"""The real cohorts that scikit-survival ships, as plain tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.core.times.units import TimeUnit


@dataclass(frozen=True)
class Bundled:
    loader: str
    # Columns that are not known at baseline.
    dropped: tuple[str, ...] = ()
    omics_pattern: str | None = None
    time_unit: TimeUnit = "days"
    event_value: str | None = None


BUNDLED = {
    "aids": Bundled("load_aids"),
    "flchain": Bundled("load_flchain", dropped=("chapter",)),
    "gbsg2": Bundled("load_gbsg2"),
    "gse7390": Bundled("load_breast_cancer", omics_pattern=r"X\d+_"),
    "veterans": Bundled("load_veterans_lung_cancer"),
    "whas500": Bundled("load_whas500", dropped=("los",)),
}


def bundled_table(name: str) -> pd.DataFrame:
    """Columns `id`, `time` and `event`, then the covariates."""
    from sksurv import datasets

    covariates, outcome = getattr(datasets, BUNDLED[name].loader)()
    event, time = (outcome[field] for field in outcome.dtype.names)
    head = pd.DataFrame({"id": np.arange(1, len(time) + 1).astype(str), "time": time, "event": event.astype(int)})
    return head.join(covariates.drop(columns=list(BUNDLED[name].dropped)).reset_index(drop=True))
