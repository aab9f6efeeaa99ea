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
from survtrack.core.arrays import Flags, Integers, as_weights
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import subject_codes
from survtrack.core.splits import Split
from survtrack.core.times.horizons import last_sound_time, rounded_down, thick_follow_up
from survtrack.metrics.binned_outcome import scoring_grid
from survtrack.metrics.predictions import SinceEntry, Timeline
from survtrack.report.validation_page import write_validation_report
from survtrack.stats.follow_up import median_follow_up
from survtrack.storage import archive
from survtrack.study.design.config import StudyConfig
from survtrack.study.design.plan import Plan
from survtrack.study.results.caveats import outcome_notes
from survtrack.study.results.events import ended_otherwise
from survtrack.study.results.evidence import RECALIBRATED
from survtrack.study.results.reading import StudyResult
from survtrack.study.results.saved_model import MODEL_FOLDER, ModelCard, SavedModel, curve_columns, save_model
from survtrack.study.results.validation import OWN_CURVE, TRAINING_COHORT, Validation, validation_folder
from survtrack.tracking.locations import without_credentials
from survtrack.workflows.validation.case_mix import case_mix, developing_study
from survtrack.workflows.validation.causes import check_causes, check_competing_seen
from survtrack.workflows.validation.curves import risk_group_curves
from survtrack.workflows.validation.recalibration import cross_validated, recalibrated
from survtrack.workflows.validation.scores import score_frozen, with_cross_validated
from survtrack.workflows.validation.tables import calibration_table, net_benefit_table, score_table
from survtrack.workflows.validation.units import in_models_unit

logger = logging.getLogger("survtrack")

# One of the study's times that is this close to the horizon would only repeat it.
_NEARLY = 0.95


def validate(
    folder: Path,
    config: StudyConfig,
    out: Path,
    allowed: Allowances,
    training_unit: str | None = None,
    recalibrate: bool = False,
) -> Validation:
    """`config` gives the cohort, and perhaps a horizon in the model's unit."""
    if config.data.split_by or config.data.test_where:
        raise InputError("A validation tests every subject. In place of `split_by` or `test_where`, use --where.")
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
    check_competing_seen(y[rows], model, admitted.features[rows])
    plan = validation_plan(saved, config, replace(cohort, outcome=y), rows, notes)
    study = developing_study(folder, saved.card.data_hash)
    facts |= _development_facts(study, saved)
    validation = assess(saved, plan, admitted, study, facts, recalibrate)
    validation.save(files)
    if recalibrate:
        updated = recalibrated(model, plan, admitted.features, plan.splits[0].test)
        save_model(updated, _updated_card(saved, updated, cohort, plan), files, MODEL_FOLDER)
    write_validation_report(validation, files)
    if config.tracking.enabled:
        _track(validation, out, config)
    return validation


def validation_plan(saved: SavedModel, config: StudyConfig, cohort: Cohort, rows: Integers, notes: list[str]) -> Plan:
    """A study of one split, which tests the `rows`. The others weigh nothing, even in the censoring weights."""
    y = cohort.outcome[rows]
    horizon = _horizon(saved, y, config.horizon, notes)
    earlier = [time for time in saved.card.times if y.origin < time < _NEARLY * horizon]
    timeline = Timeline(horizon, np.array([*earlier, horizon]), scoring_grid(y), SinceEntry.of(y))
    is_scored = np.isin(np.arange(len(cohort)), rows)
    if not is_scored.all():
        cohort = replace(cohort, weights=as_weights(cohort.weights, len(cohort)) * is_scored)
    if cohort.weights is not None:
        is_scored &= cohort.weights > 0
    return Plan(config, cohort, [Split(0, 0, is_scored)], timeline, [], notes)


def assess(
    saved: SavedModel,
    plan: Plan,
    admitted: Admission,
    study: StudyResult | None,
    facts: dict[str, Any],
    recalibrate: bool,
) -> Validation:
    """Everything that a validation finds. Nothing is written."""
    model = saved.pipeline
    cohort = plan.cohort
    notes = plan.notes
    rows = plan.splits[0].test
    y = cohort.outcome[rows]
    features = admitted.features[rows]
    predicted = model.predictions(features, plan.timeline)
    is_high = predicted.risk > model.median_risk_
    notes += _group_notes(is_high, model)
    subjects = subject_codes(len(y), cohort.groups_of(rows))
    weights = cohort.weights_of(rows)
    if weights is not None and not np.ptp(weights):
        weights = None
    risk_groups = risk_group_curves(model, features, y, is_high, plan.timeline.horizon, subjects, weights)

    label = saved.card.model
    if label in (OWN_CURVE, RECALIBRATED):
        label = f"frozen {label}"
    scored, excess_ibs = score_frozen(plan, label, predicted, notes)
    if recalibrate:
        folded, folds = cross_validated(model, plan, admitted.features)
        scored = with_cross_validated(scored, folded, RECALIBRATED, folds)
    scores = score_table(scored, label, plan.lead_metric)
    if "observed_over_expected" not in scores["metric"].tolist():
        notes.append("Calibration at the horizon is missing: the outcomes say nothing of the risk by then.")

    by_subject = pd.DataFrame({"risk": predicted.risk, "is_high_risk": pd.array(is_high)})
    by_subject = by_subject.join(curve_columns(predicted.curves.at(plan.timeline.taus), model.causes_)).set_axis(rows)
    by_subject = pd.DataFrame({"id": cohort.ids}).join(by_subject)
    return Validation(
        facts=facts | _cohort_facts(plan, admitted, is_high),
        scored=scored,
        scores=scores,
        recalibrated_scores=score_table(scored, RECALIBRATED, plan.lead_metric) if recalibrate else None,
        excess_ibs=excess_ibs,
        calibration=calibration_table(scored),
        net_benefit=net_benefit_table(scored),
        case_mix=case_mix(study, cohort, rows, notes),
        risk_groups=risk_groups,
        predictions=by_subject.assign(imputed=admitted.imputed, problem=admitted.problems),
        notes=notes,
    )


def _cohort_facts(plan: Plan, admitted: Admission, is_high: Flags) -> dict[str, Any]:
    y = plan.cohort.outcome[plan.splits[0].test]
    timeline = plan.timeline
    facts: dict[str, Any] = {"subjects": len(y), "events": int(y.event.sum())}
    facts["unscored"] = int((~admitted.is_usable).sum())
    if y.causes:
        facts |= {"causes": list(y.causes), "competing_events": int(ended_otherwise(y).sum())}
    if timeline.since_entry:
        facts["horizon_since_entry"] = timeline.since_entry.horizon
    facts["median_follow_up"] = median_follow_up(y)
    return facts | {"high_risk": int(is_high.sum()), "horizon": timeline.horizon, "time_unit": y.unit}


def _development_facts(study: StudyResult | None, saved: SavedModel) -> dict[str, float]:
    """A signature bears its parent's label, but not its scores."""
    label = saved.card.model
    if study is None or saved.file.parent.name not in (MODEL_FOLDER, label):
        return {}
    c_index = study.summary.set_index(["model", "metric"])["mean"].get((label, "c_index"), np.nan)
    return {} if np.isnan(c_index) else {"development_c_index": round(float(c_index), 4)}


def _updated_card(saved: SavedModel, updated: Pipeline, cohort: Cohort, plan: Plan) -> ModelCard:
    """Its training data are now this cohort's, so that validating it on them again is noticed."""
    changes = {
        "format": archive.FORMAT_VERSION,
        "model": f"{saved.card.model}-{RECALIBRATED}",
        "times": plan.timeline.taus.tolist(),
        "time_unit": updated.time_unit_,
        "data_hash": _hash_in_unit(cohort, updated.time_unit_),
    }
    return saved.card.model_copy(update=changes)


def _hash_in_unit(cohort: Cohort, unit: str | None) -> str:
    return replace(cohort, outcome=replace(cohort.outcome, unit=unit)).fingerprint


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
    if _hash_in_unit(cohort, saved.card.time_unit) == saved.card.data_hash:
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
        # At the very limit, calibration would rest on a handful of subjects.
        latest = min(rounded_down(thick_follow_up(y)), limit)
        shorter = max((time for time in saved.card.times if latest / 2 < time <= latest), default=latest)
        notes.append(f"Few subjects here reach the study's horizon of {usual:g}, so scores end at {shorter:.5g}.")
        usual = shorter
    horizon = float(asked or usual)
    if horizon <= y.origin:
        raise InputError(f"The horizon {horizon:g} is before anyone's entry. Set `horizon` above {y.origin:g}.")
    return horizon


def _track(validation: Validation, out: Path, config: StudyConfig) -> None:
    from survtrack.tracking.validations import log_validation

    try:
        log_validation(validation, out, config.tracking)
    except Exception as error:
        logger.warning("MLflow could not be written (%s). %s is unaffected.", without_credentials(str(error)), out)
