"""Score a frozen model on another cohort."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.reading import read_cohort
from survtrack.compose.gate.allowances import Allowances
from survtrack.compose.gate.gate import Admission
from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Flags, Integers
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.output.ownership import Sharing
from survtrack.core.privacy import subject_codes
from survtrack.core.times.horizons import last_sound_time
from survtrack.metrics.binned_outcome import scoring_grid
from survtrack.metrics.predictions import SinceEntry, Timeline
from survtrack.report.validation_page import validation_html
from survtrack.study.design.config import StudyConfig
from survtrack.study.results.caveats import outcome_notes
from survtrack.study.results.events import ended_otherwise
from survtrack.study.results.reading import REPORT
from survtrack.study.results.saved_model import SavedModel, curve_columns
from survtrack.study.results.validation import TRAINING_COHORT, Validation, validation_folder
from survtrack.tracking.locations import without_credentials
from survtrack.workflows.validation.causes import check_causes, check_competing_seen
from survtrack.workflows.validation.curves import risk_group_curves
from survtrack.workflows.validation.scores import validation_scores
from survtrack.workflows.validation.units import in_models_unit

logger = logging.getLogger("survtrack")


def validate(
    folder: Path, config: StudyConfig, out: Path, allowed: Allowances, training_unit: str | None = None
) -> Validation:
    """`config` gives the cohort, and perhaps a horizon in the model's unit."""
    saved = SavedModel.load(folder, allowed)
    model = saved.pipeline
    recipe = saved.card.recipe
    cohort = read_cohort(config.data, recipe)
    check_causes(cohort.outcome, model)
    facts = _facts(saved, cohort, config) | allowed.model_dump()
    files = validation_folder(out, facts)
    notes = [*cohort.notes, *_shared_subjects(folder, saved, cohort)]
    y = in_models_unit(cohort.outcome, model, training_unit, notes)
    notes += outcome_notes(y)
    if recipe and recipe.entry and y.entry is None:
        notes.append("The model was trained with delayed entry, and this cohort has none. If it should, give --entry.")

    admitted = saved.gate.admit(cohort.features)
    rows = _scored_rows(admitted, y, notes)
    y = y[rows]
    groups = cohort.groups_of(rows)
    weights = cohort.weights_of(rows)
    features = admitted.features[rows]
    check_competing_seen(y, model, features)
    horizon = _horizon(saved, y, config.horizon, notes)
    timeline = Timeline(horizon, np.array([horizon]), scoring_grid(y), SinceEntry.of(y))
    predicted = model.predictions(features, timeline)
    risk = predicted.risk
    is_high = risk > model.median_risk_
    notes += _group_notes(is_high, model)

    counts = {"subjects": len(y), "events": int(y.event.sum()), "unscored": len(cohort) - len(y)}
    if y.causes:
        counts["competing_events"] = int(ended_otherwise(y).sum())
    scored = curve_columns(predicted.curves.at(timeline.taus), model.causes_)
    scored = pd.DataFrame({"risk": risk, "is_high_risk": pd.array(is_high)}).join(scored).set_axis(rows)
    facts |= {"causes": list(y.causes)} if y.causes else {}
    facts |= {"horizon_since_entry": timeline.since_entry.horizon} if timeline.since_entry else {}
    validation = Validation(
        facts | counts | {"high_risk": int(is_high.sum()), "horizon": horizon, "time_unit": y.unit},
        validation_scores(y, groups, predicted, timeline, notes, weights),
        risk_group_curves(model, features, y, is_high, horizon, subject_codes(len(y), groups), weights),
        pd.DataFrame({"id": cohort.ids}).join(scored).assign(imputed=admitted.imputed, problem=admitted.problems),
        notes,
    )
    validation.save(files)
    files.write(REPORT, validation_html(validation), Sharing.ANYWHERE)
    if config.tracking.enabled:
        _track(validation, out, config)
    return validation


def _scored_rows(admitted: Admission, y: Outcome, notes: list[str]) -> Integers:
    rows = np.flatnonzero(admitted.is_usable)
    if 2 * len(rows) < len(y) or not y.event[rows].any():
        admitted.require_all()
    notes += admitted.notes
    if len(rows) < len(y):
        notes.append(
            f"{len(y) - len(rows):,} of {len(y):,} subjects get no prediction, and are left out of the scores. "
            f"Their `problem` in predictions.parquet says why. {admitted.remedy}"
        )
    return rows


def _facts(saved: SavedModel, cohort: Cohort, config: StudyConfig) -> dict[str, Any]:
    return {
        "model": saved.card.model,
        "model_hash": saved.hash,
        "training_data_hash": saved.card.data_hash,
        "cohort": "/".join(Path(str(config.data.table)).parts[-2:]),
        "data_hash": cohort.fingerprint,
    }


def _shared_subjects(folder: Path, saved: SavedModel, cohort: Cohort) -> list[str]:
    """Row numbers and other plain numbers coincide by chance, so only ids with letters are compared."""
    as_trained = replace(cohort, outcome=replace(cohort.outcome, unit=saved.card.time_unit))
    if as_trained.fingerprint == saved.card.data_hash:
        return [TRAINING_COHORT]
    for place in [folder, *folder.resolve().parents[:2]]:
        if (place / "folds.parquet").is_file():
            ids = pd.Index(cohort.ids).intersection(pd.read_parquet(place / "folds.parquet")["id"])
            count = int(ids.str.contains("[A-Za-z]").sum())
            return (
                [f"{count:,} ids were also in training. If they are the same subjects, the scores are too good."]
                if count > 0
                else []
            )
    return []


def _group_notes(is_high: Flags, model: Pipeline) -> list[str]:
    if not model.inputs():
        return ["This model uses no feature. A study's signature, if any, is in models/signature."]
    if is_high.all() or not is_high.any():
        return [f"The training cut-off calls {is_high.sum():,} of {len(is_high):,} subjects high-risk."]
    return []


def _horizon(saved: SavedModel, y: Outcome, asked: float | None, notes: list[str]) -> float:
    limit = min(last_sound_time(y), saved.pipeline.follow_up_)
    usual = max(saved.card.times)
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
