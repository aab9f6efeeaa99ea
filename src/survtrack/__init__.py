"""Tracked, tuned and honest comparisons of survival models."""

import importlib
import os
from typing import Any

# MLflow reads these when it is imported, so they are set before anything else loads.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")

__version__ = "0.1.0"

_HOMES = {
    "InputError": "core.errors",
    "NotRegisteredError": "workflows.run",
    "Outcome": "core.outcome",
    "concordance": "metrics.concordance",
    "kaplan_meier": "stats.kaplan_meier",
    "load_model": "workflows.predict",
    "load_results": "study.results.reading",
    "make_model": "compose.catalog",
    "npmle": "stats.npmle",
    "pseudo_rmst": "stats.pseudo_values",
    "run_study": "workflows.run",
    "shap_values": "explain.shapley",
    "uno_concordance": "metrics.concordance",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    """Load a public name on first use, so that importing the package costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module 'survtrack' has no attribute {name!r}")
    return getattr(importlib.import_module(f"survtrack.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
