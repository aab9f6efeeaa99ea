"""A `Cohort` from the files that a `DataConfig` names."""

import copy
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from survtrack.cohort import subjects
from survtrack.cohort.cohort import Cohort
from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.choice import Choice
from survtrack.cohort.filters import apply_filters
from survtrack.cohort.omics.joining import Omics, read_omics
from survtrack.cohort.outcomes.causes import with_causes
from survtrack.cohort.outcomes.cross_checks import refuse_one_sided_loss
from survtrack.cohort.outcomes.times import build_outcome, lacks_outcome, read_times
from survtrack.cohort.outcomes.visits import read_visits
from survtrack.cohort.parts import read_parts
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.roles import settle_as_trained, settle_outcome
from survtrack.cohort.rows.ids import id_codes
from survtrack.cohort.rows.repeats import Repeats, settle_repeats
from survtrack.cohort.sources.applying import one_row_a_patient
from survtrack.cohort.sources.follow_up import join_follow_up
from survtrack.cohort.sources.source import Source
from survtrack.cohort.unlabeled import open_unlabeled, trained_columns, unlabeled_features
from survtrack.cohort.visits.reading import with_landmarks
from survtrack.cohort.visits.tables import take_visits, wants_landmarks
from survtrack.cohort.weights import read_weights, refuse_unused_weights
from survtrack.core.arrays import Array
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.files.bundled import BUNDLED
from survtrack.files.reading import is_bundled
from survtrack.files.table import Table


def read_cohort(config: DataConfig, recipe: Recipe | None = None) -> Cohort:
    """With the `recipe` of a training cohort, its columns are read as they were there, and none is screened out."""
    trained = recipe.model_copy(update={"source": "none", "id": None}) if recipe else None
    table, source = subjects.open_subjects(config, trained, [])
    unit = _settle_roles(table, source, trained)
    seen = take_visits(table, trained) if wants_landmarks(table, trained) else None
    if seen and (config.unlabeled or config.use_unlabeled):
        raise InputError("Landmarks do not take subjects with no outcome. Leave out --unlabeled and --use-unlabeled.")
    times, unit, repeats = _one_row_a_subject(table, source, trained, unit)
    if seen and not table.config.history and not table.config.visits:
        repeats = replace(repeats, visit_time=seen.time_column)
    refuse_one_sided_loss(table, times)
    unknown = lacks_outcome(times)[table.frame.index]
    apart = [copy.copy(table)] if config.use_unlabeled else []
    for other in apart:
        other.frame = table.frame[unknown]
    table.drop(unknown, "Subjects with no follow-up" if table.config.visits else "Rows with no outcome")
    y = build_outcome(table, times, unit, lenient=source is not None)
    omics = None
    rows = None
    if config.omics:
        before = table.frame.index
        omics = read_omics(table.config, subjects.as_array(subjects.subject_ids(table)), table.notes)
        rows = subjects.keep_matched(table, omics)
        y = y[before.isin(table.frame.index)]
    if not y.event.any():
        raise InputError(f"{table.source}: none of the {len(y):,} subjects has the event. Check the outcome's columns.")
    y = with_causes(table, y, times, trained)
    refuse_unused_weights(table, y.event)
    weights = read_weights(table)
    pattern = BUNDLED[table.source].omics_pattern if is_bundled(table.source) else None
    genes = [name for name in table.frame if pattern and re.match(pattern, name)]
    choice = Choice(table, omics.columns.index if omics else pd.Index([]), genes, repeats.visit_time)
    parts = read_parts(table)
    choice.leave_out_splitting(parts.columns if parts else [])
    features = clinical = choice.clinical_features(source, y, trained).reset_index(drop=True)
    if omics and rows is not None and len(choice.omics):
        matrix = choice.screened(omics.take(rows, choice.omics), y, clinical.columns)
        features = pd.concat([clinical, matrix], axis=1)
        genes = matrix.columns.tolist()
    made = _recipe(table, y, clinical, omics, repeats)
    ids = subjects.as_array(subjects.subject_ids(table))
    unlabeled = None
    notes = [*table.notes, *subjects.flow_notes(table), *choice.notes()]
    if config.unlabeled:
        second: dict[str, Any] = {
            "table": config.unlabeled,
            "group": table.config.group,
            "where": [],
            "sheet": None,
            "sep": None,
        }
        apart.append(open_unlabeled(config.model_copy(update=second), made, []))
    if apart:
        group = table.texts(table.config.group).to_numpy() if table.config.group else None
        taken = pd.DataFrame({"id": ids, "group": group})
        unlabeled, note = unlabeled_features(apart, made, features, taken, omics)
        notes.append(note)
    cohort = Cohort(
        ids=ids,
        features=features,
        outcome=y,
        groups=subjects.read_groups(table, is_given=bool(config.group)),
        omics=tuple(genes if omics else features.columns[features.columns.isin(genes)]),
        blocks=omics.by_block(genes) if omics else {},
        id_column=table.config.id,
        notes=tuple(notes),
        flow=tuple(table.flow),
        left_out=choice.left_out,
        parts=parts,
        unlabeled=unlabeled,
        recipe=made,
        weights=weights,
        subjects=id_codes(table, repeats.subject).to_numpy() if repeats.subject else None,
        has_periods=repeats.are_periods,
    )
    return with_landmarks(cohort, table, seen, trained) if seen else cohort


def read_subjects(config: DataConfig, trained: Recipe, notes: list[str]) -> tuple[Array, pd.DataFrame]:
    """Ids and columns, with no outcome needed, read by a training cohort's recipe."""
    if trained.visits and config.visit_time:
        trained = trained.model_copy(update={"visit_time": config.visit_time})
    if config.history:
        trained = trained.model_copy(update={"visit_time": None})
    table = open_unlabeled(config, trained, notes)
    if table.config.id is None:
        notes.append("The table has no id column, so subjects are numbered by data row.")
    parts = []
    if config.omics:
        omics = read_omics(table.config, subjects.as_array(subjects.subject_ids(table)), notes, are_new=True)
        parts.append(omics.take(subjects.keep_matched(table, omics), omics.columns.index))
    notes += subjects.flow_notes(table)
    # Where names clash, the first part's column is the one that the model was trained on.
    parts = [trained_columns(table, trained).reset_index(drop=True), *parts, table.frame.reset_index(drop=True)]
    columns = pd.concat(parts, axis=1)
    return subjects.as_array(subjects.subject_ids(table)), columns.loc[:, ~columns.columns.duplicated()]


def _settle_roles(table: Table[DataConfig], source: Source | None, trained: Recipe | None) -> str | None:
    """Returns the unit of the file's times, if its source has one."""
    if source:
        join_follow_up(table, source)
    unit = settle_outcome(table, source, trained)
    if trained:
        settle_as_trained(table, trained)
    return unit


def _one_row_a_subject(
    table: Table[DataConfig], source: Source | None, trained: Recipe | None, unit: str | None
) -> tuple[pd.DataFrame, str | None, Repeats]:
    """Each remaining row's times, their unit if the file shows it, and what was made of repeated rows."""
    if table.config.visits:
        times, own_unit = read_visits(table, source.stages if source else None, trained)
        unfiltered = table.quietly()
        apply_filters(table)
    else:
        if source or not table.config.group:
            one_row_a_patient(table, source)
        unfiltered = table.quietly()
        apply_filters(table)
        times, own_unit = read_times(table, trained)
    repeats = settle_repeats(table, unfiltered, times, is_known_source=source is not None)
    return times, own_unit or unit, repeats


def _recipe(
    table: Table[DataConfig], y: Outcome, clinical: pd.DataFrame, omics: Omics | None, repeats: Repeats
) -> Recipe:
    config = table.config
    categories = clinical.select_dtypes("category")
    return Recipe(
        source=config.source or "none",
        id=config.id,
        visit_time=config.time if config.visits else repeats.visit_time,
        entry=config.entry,
        event=config.event,
        event_value=config.event_value,
        censored=config.censored,
        competing_time=config.competing_time,
        competing_event=config.competing_event,
        causes=list(y.causes or ()),
        grouped=config.group is not None,
        weight=config.weight,
        missing=config.missing,
        omics_missing=omics.meaning_of_gaps if omics else None,
        numbers=clinical.columns.drop(categories.columns).tolist(),
        levels={name: categories[name].cat.categories.tolist() for name in categories},
    )
