"""What could spoil a study at its end is tried before it starts."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.splits import holdout
from survtrack.core.training import relative
from survtrack.core.trust import names_to_trust
from survtrack.core.user_code import SESSION
from survtrack.storage.round_trip import check_round_trip
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan
from survtrack.study.running.elsewhere import read_predictions

_FEW_ROWS = 150
_ROWS_TO_COMPARE = 20


def check_own_models(plan: Plan) -> list[str]:
    """Each must be savable, and each file of predictions usable. Returns the names of the code that they run."""
    paths = []
    for candidate in plan.candidates:
        try:
            if candidate.predictions_file is not None:
                _check_predictions(plan, candidate.label, candidate.predictions_file)
            elif candidate.own_code:
                paths += _check_saving(plan, candidate)
        except InputError as error:
            raise InputError(f"Model {candidate.label!r}: {error}") from error.__cause__
    return names_to_trust(paths)


def _check_predictions(plan: Plan, label: str, file: str) -> None:
    if plan.config.choose == label:
        raise InputError("It was fitted elsewhere, so there is nothing to save. Choose another.")
    for split in plan.splits:
        read_predictions(file, plan, split)


def _check_saving(plan: Plan, candidate: Candidate) -> list[str]:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        model = _quick_fit(plan, candidate)
        if model is None:
            return []
        paths = check_round_trip(model, plan.cohort.features.iloc[plan.splits[0].train[:_ROWS_TO_COMPARE]])
    may_be_registered = plan.config.register_as and plan.config.choose in (None, candidate.label)
    if may_be_registered and any(path.startswith(f"{SESSION}:") for path in paths):
        raise InputError("It is defined in a script or notebook, so no server could load it. Move it to a module.")
    return paths


def _quick_fit(plan: Plan, candidate: Candidate) -> Pipeline | None:
    """On a few training rows, or on all if it needs more. None if it fails, which its tasks will then report."""
    cohort = plan.cohort
    training = plan.splits[0].train
    share = min(_FEW_ROWS / len(training), 1.0)
    few = training[holdout(cohort.outcome[training], cohort.groups_of(training), share, 0).test]
    for rows in (few, training):
        model = candidate.configured(candidate.shortcuts, 0)
        table = cohort.features.iloc[rows]
        try:
            model.fit(table, cohort.outcome[rows], cohort.groups_of(rows), relative(cohort.weights_of(rows)))
            model.incidences(model.prepare(table[:1]), np.array([model.follow_up_]))
        except InputError:
            if rows is training:
                raise
        except Exception:
            continue
        else:
            return model
    return None
