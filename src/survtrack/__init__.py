"""Tracked, tuned and honest comparisons of survival models.

The examples in docstrings take `st` for this package, `np` for NumPy, `X` and `y` for the GBSG2 cohort with its
times in days, and `FOLDER` for the results of a study of Cox on it.
"""

import importlib
import os
from typing import TYPE_CHECKING

# MLflow reads these when it is imported, so they are set before anything else loads.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")

__version__ = "0.2.0"

_HOMES = {
    "InputError": "core.errors",
    "Outcome": "core.outcome",
    "concordance": "metrics.concordance",
    "uno_concordance": "metrics.concordance",
    "score": "metrics.any_predictions",
    "kaplan_meier": "stats.kaplan_meier",
    "aalen_johansen": "stats.incidence",
    "npmle": "stats.npmle",
    "pseudo_rmst": "stats.pseudo_values",
    "make_model": "compose.catalog",
    "SurvivalModel": "models.base",
    "LightningModel": "models.lightning.adapter",
    "Range": "core.space",
    "run_study": "workflows.run",
    "NotRegisteredError": "workflows.run",
    "load_results": "study.results.reading",
    "StudyResult": "study.results.reading",
    "load_model": "workflows.predict",
    "shap_values": "explain.shapley",
    "GTSurvivalModule": "models.neural.modules",
    "GCNetModule": "models.neural.modules",
    "NDFModule": "models.neural.modules",
    "ANNModule": "models.classes.module",
}

if TYPE_CHECKING:
    from survtrack.compose.catalog import make_model as make_model
    from survtrack.core.errors import InputError as InputError
    from survtrack.core.outcome import Outcome as Outcome
    from survtrack.core.space import Range as Range
    from survtrack.explain.shapley import shap_values as shap_values
    from survtrack.metrics.any_predictions import score as score
    from survtrack.metrics.concordance import concordance as concordance
    from survtrack.metrics.concordance import uno_concordance as uno_concordance
    from survtrack.models.base import SurvivalModel as SurvivalModel
    from survtrack.models.classes.module import ANNModule as ANNModule
    from survtrack.models.lightning.adapter import LightningModel as LightningModel
    from survtrack.models.neural.modules import GCNetModule as GCNetModule
    from survtrack.models.neural.modules import GTSurvivalModule as GTSurvivalModule
    from survtrack.models.neural.modules import NDFModule as NDFModule
    from survtrack.stats.incidence import aalen_johansen as aalen_johansen
    from survtrack.stats.kaplan_meier import kaplan_meier as kaplan_meier
    from survtrack.stats.npmle import npmle as npmle
    from survtrack.stats.pseudo_values import pseudo_rmst as pseudo_rmst
    from survtrack.study.results.reading import StudyResult as StudyResult
    from survtrack.study.results.reading import load_results as load_results
    from survtrack.workflows.predict import load_model as load_model
    from survtrack.workflows.run import NotRegisteredError as NotRegisteredError
    from survtrack.workflows.run import run_study as run_study
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        """Load a public name on first use, so that importing the package costs nothing."""
        if name not in _HOMES:
            raise AttributeError(f"module 'survtrack' has no attribute {name!r}")
        return getattr(importlib.import_module(f"survtrack.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
