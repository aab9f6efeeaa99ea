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
    # Where events compete, the label of each status code from 1 on, and that of the event of interest.
    causes: tuple[str, ...] = ()
    event_value: str | None = None


BUNDLED = {
    "aids": Bundled("load_aids"),
    "bmt": Bundled("load_bmt", time_unit="months", causes=("transplant_death", "relapse"), event_value="relapse"),
    "cgvhd": Bundled("load_cgvhd", time_unit="years", causes=("cgvhd", "relapse", "death"), event_value="cgvhd"),
    "flchain": Bundled("load_flchain", dropped=("chapter",)),
    "gbsg2": Bundled("load_gbsg2"),
    "gse7390": Bundled("load_breast_cancer", omics_pattern=r"X\d+_"),
    "veterans": Bundled("load_veterans_lung_cancer"),
    "whas500": Bundled("load_whas500", dropped=("los",)),
}


def bundled_table(name: str) -> pd.DataFrame:
    """Columns `id`, `time` and `event`, then the covariates."""
    from sksurv import datasets

    bundled = BUNDLED[name]
    covariates, outcome = getattr(datasets, bundled.loader)()
    status, time = (outcome[field] for field in outcome.dtype.names)
    event = np.array(["censored", *bundled.causes])[status] if bundled.causes else status.astype(int)
    head = pd.DataFrame({"id": np.arange(1, len(time) + 1).astype(str), "time": time, "event": event})
    return head.join(covariates.drop(columns=list(bundled.dropped)).reset_index(drop=True))
