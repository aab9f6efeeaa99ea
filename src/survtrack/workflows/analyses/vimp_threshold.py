"""Held-out C against the forest-importance threshold. It describes; the search within each fold chooses."""

import pandas as pd
from sklearn.base import clone

from survtrack.core.errors import InputError
from survtrack.core.settings import Settings
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan
from survtrack.study.running.tasks import Task, fit_task
from survtrack.workflows.analysis import Finished
from survtrack.workflows.signatures.held_out import held_out_c

_THRESHOLD = "vimp__threshold"


class Options(Settings):
    """It has none."""


def check(plan: Plan, options: Options) -> None:
    if not _candidates(plan):
        raise InputError("analyses.vimp_threshold needs a model that searches a list of them, such as vimp+lasso.")


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    plan, cohort, rows = finished.plan, finished.plan.cohort, []
    candidates = [candidate for candidate in _candidates(plan) if candidate.label in finished.results]
    # Split by split, so that the cache serves every candidate and threshold.
    for number, split in enumerate(plan.splits):
        for candidate in candidates:
            fitted = fit_task(plan, Task(candidate, split), finished.results[candidate.label][number].search.params)
            data = cohort.training_set(fitted.prepare(cohort.features))
            training, held_out = data[split.train], data[split.test]
            for threshold in _thresholds(candidate):
                model = clone(fitted).set_params(**{_THRESHOLD: threshold}).fit_prepared(training)
                c_index = held_out_c(held_out.outcome, model.predict(held_out.features))
                kept = int(data.features.is_candidate[model.kept_].sum()) if model.marginal_ is None else 0
                rows.append((candidate.label, split.repeat, split.fold, threshold, kept, c_index))
    return {"vimp_threshold": pd.DataFrame(rows, columns=["model", "repeat", "fold", "threshold", "kept", "c_index"])}


def _thresholds(candidate: Candidate) -> list[float]:
    values = candidate.space.get(_THRESHOLD)
    return values if isinstance(values, list) else []


def _candidates(plan: Plan) -> list[Candidate]:
    return [candidate for candidate in plan.candidates if _thresholds(candidate)]
