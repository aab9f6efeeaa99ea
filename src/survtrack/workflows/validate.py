"""Score a frozen model on another cohort."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survtrack.core import storage
from survtrack.core.errors import InputError
from survtrack.core.horizons import last_sound_time
from survtrack.core.outcome import Outcome
from survtrack.data.cohort import Cohort
from survtrack.data.reading import read_cohort
from survtrack.metrics.likelihood import likelihood_grid
from survtrack.metrics.scorer import Predictions, Timeline
from survtrack.report.validation_page import write_validation_report
from survtrack.study.caveats import outcome_notes
from survtrack.study.config import StudyConfig
from survtrack.study.results import at_times
from survtrack.study.saved_model import SavedModel
from survtrack.study.validation import TRAINING_COHORT, Validation, check_folder
from survtrack.tracking.locations import without_credentials
from survtrack.workflows.signatures.held_out import GROUPS, two_groups
from survtrack.workflows.validation.scores import validation_scores
from survtrack.workflows.validation.transport import SHIFT_REMEDY, Transport

_FEWEST_FOR_TWO_GROUPS = 20

logger = logging.getLogger("survtrack")


def validate(
    folder: Path, config: StudyConfig, out: Path, training_unit: str | None = None, **allowed: bool
) -> Validation:
    """`config` gives the cohort, and perhaps a horizon in the model's unit. `allowed` are a `Transport`'s options."""
    saved = SavedModel.load(folder)
    model, cohort = saved.pipeline, read_cohort(config.data, saved.card.get("recipe"))
    transport = Transport(model, **allowed, notes=[*cohort.notes, *_shared_subjects(folder, saved, cohort)])
    facts = _facts(saved, cohort, config) | allowed
    check_folder(out, facts)
    y, notes = transport.outcome(cohort.outcome, training_unit), transport.notes
    notes += outcome_notes(y)
    if saved.card.get("recipe", {}).get("entry") and y.entry is None:
        notes.append("The model was trained with delayed entry, and this cohort has none. If it should, give --entry.")
    features = transport.features(cohort.features)
    notes += saved.unseen_levels(cohort.features.reindex(columns=list(model.preparer_.levels_)))
    risk = model.predict(features)
    is_high = risk > model.median_risk_
    _check_groups(is_high, transport)
    horizon = _horizon(saved, y, config.horizon, notes)
    timeline = Timeline(horizon, np.array([horizon]), likelihood_grid(y))
    predicted = Predictions(risk, model.survival(features, timeline.times), model.rmst(features, timeline.taus))
    curves = two_groups(y, is_high, horizon)
    for name, own in curves.groupby("group"):
        rows = is_high == GROUPS.index(name)
        curves.loc[own.index, "fitted"] = model.survival(features[rows], own["time"].to_numpy()).mean(axis=0)
    subjects = pd.DataFrame({"id": cohort.ids, "risk": risk, "is_high_risk": is_high})
    validation = Validation(
        facts | {"high_risk": int(is_high.sum()), "horizon": horizon, "time_unit": y.unit},
        validation_scores(y, cohort.groups, predicted, timeline, config.seed, notes),
        curves,
        subjects.join(at_times("survival", timeline.taus, model.survival(features, timeline.taus))),
        notes,
    )
    validation.save(out)
    write_validation_report(validation, out / "report.html")
    if config.tracking.enabled:
        _track(validation, out, config)
    return validation


def _facts(saved: SavedModel, cohort: Cohort, config: StudyConfig) -> dict[str, Any]:
    return {
        "model": saved.card["model"],
        "model_hash": hashlib.sha256(storage.to_bytes(saved.pipeline)).hexdigest()[:16],
        "training_data_hash": saved.card["data_hash"],
        "cohort": "/".join(Path(str(config.data.table)).parts[-2:]),
        "data_hash": cohort.fingerprint,
        "subjects": len(cohort),
        "events": int(cohort.outcome.event.sum()),
    }


def _shared_subjects(folder: Path, saved: SavedModel, cohort: Cohort) -> list[str]:
    """Row numbers and other plain numbers coincide by chance, so only ids with letters are compared."""
    as_trained = replace(cohort, outcome=replace(cohort.outcome, unit=saved.card["time_unit"]))
    if as_trained.fingerprint == saved.card["data_hash"]:
        return [TRAINING_COHORT]
    for place in [folder, *folder.resolve().parents[:2]]:
        if (place / "folds.parquet").is_file():
            ids = pd.Index(cohort.ids).intersection(pd.read_parquet(place / "folds.parquet")["id"])
            count = int(ids.str.contains("[A-Za-z]").sum())
            return [f"{count:,} ids were also in training. If they are the same subjects, the scores are too good."] * (
                count > 0
            )
    return []


def _check_groups(is_high: np.ndarray, transport: Transport) -> None:
    model = transport.model
    if not len(model.used()):
        transport.notes.append("This model uses no feature. A study's signature, if any, is in models/signature.")
    elif is_high.all() or not is_high.any():
        fact = f"The training cut-off calls {is_high.sum():,} of {len(is_high):,} subjects high-risk."
        is_unchecked = transport.standardise or transport.allow_shift or len(is_high) < _FEWEST_FOR_TWO_GROUPS
        if model.preparer_.is_omics_[model.used()].any() and not is_unchecked:
            raise InputError(f"{fact} {SHIFT_REMEDY}")
        transport.notes.append(fact)


def _horizon(saved: SavedModel, y: Outcome, asked: float | None, notes: list[str]) -> float:
    limit, usual = min(last_sound_time(y), saved.pipeline.follow_up_), max(saved.card["times"])
    if asked and asked > limit:
        raise InputError(
            f"Time {asked:g} is too late for this cohort or for the model. Keep `horizon` at or below {limit:g}."
        )
    if not asked and usual > limit:
        notes.append(f"Few subjects here reach the study's horizon of {usual:g}, so scores end at {limit:.5g}.")
    horizon = float(asked or min(usual, limit))
    if horizon <= y.origin:
        raise InputError(f"The horizon {horizon:g} is before anyone's entry. Set `horizon` above {y.origin:g}.")
    return horizon


def _track(validation: Validation, out: Path, config: StudyConfig) -> None:
    from survtrack.tracking.validations import log_validation

    try:
        log_validation(validation, out, config.tracking)
    except Exception as error:
        logger.warning("MLflow could not be written (%s). %s is unaffected.", without_credentials(str(error)), out)
