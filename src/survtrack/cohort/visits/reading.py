"""From tables of visits to landmark rows: for a study or a validation, and for subjects to predict for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.types import typed_columns
from survtrack.cohort.outcomes.times import elapsed
from survtrack.cohort.recipe import Recipe, VisitRecipe
from survtrack.cohort.roles import settle_id
from survtrack.cohort.sources.applying import recode
from survtrack.cohort.sources.known import SOURCES
from survtrack.cohort.stand_ins import refuse_far_codes
from survtrack.cohort.subjects import as_array, open_subjects
from survtrack.cohort.visits.followed import Followed, ordered_visits
from survtrack.cohort.visits.landmarks import LandmarkCohort, landmarked
from survtrack.cohort.visits.tables import VisitTable, named_time_column, open_history
from survtrack.core.arrays import Array, Floats
from survtrack.core.errors import InputError, listed
from survtrack.core.history import Visits
from survtrack.core.times.units import conversion
from survtrack.files.table import NotANumberError, Table

# Said of first visits, these are no objection to a column that changes later.
_ONLY_AT_FIRST = ("empty", "constant")


def with_landmarks(
    cohort: Cohort, table: Table[DataConfig], seen: VisitTable, trained: Recipe | None
) -> LandmarkCohort:
    """`cohort` was read from `table`, which has a row for each of its subjects."""
    config = table.config
    reading = _asked(config, seen)
    notes = list(cohort.notes)
    if trained and trained.visits:
        reading = _for_validation(trained.visits, config, cohort.outcome.unit, notes)
        cohort = replace(cohort, outcome=cohort.outcome.in_unit(reading.unit)) if reading.unit else cohort
    markers = reading.markers or _markers(cohort, table, seen)
    categories = cohort.features.select_dtypes("category")
    known = trained or Recipe(levels={name: [] for name in categories if name in markers})
    times = seen.times_in(cohort.outcome.unit)
    if config.visits and not config.start:
        # The table's row is the first visit with a status, from which the outcome counts.
        first = pd.Series(times, seen.times.index)[table.frame.index].set_axis(cohort.ids)
        times = elapsed(first.reindex(seen.ids).to_numpy(), times)
    at_entry = _own_values(cohort.features, table, markers) if config.history else None
    visits = _visits(seen, times, cohort.ids, markers, known, at_entry, cohort.outcome.entries)
    notes += [note for note in table.notes if note not in notes]
    cohort = replace(
        cohort,
        notes=tuple(notes),
        left_out={name: why for name, why in cohort.left_out.items() if name not in markers},
        recipe=_with_types(cohort.recipe or Recipe(), visits.values, seen.time_column),
    )
    return landmarked(cohort, visits, reading, needs_visit=not config.history)


def read_followed(config: DataConfig, recipe: Recipe, ids: Array, subjects: pd.DataFrame, notes: list[str]) -> Followed:
    """The visits of `subjects`, which were read from the same `config`, on a trained model's clock."""
    table, _ = open_subjects(config, recipe, [])
    followed = _followed(table, recipe, ids, subjects)
    notes += [note for note in table.notes if note not in notes]
    return followed


def followed_in(frame: pd.DataFrame, recipe: Recipe, unit: str | None) -> Followed:
    """From a table in memory with a row for each visit. Without an id column, they are all of one subject."""
    name = recipe.id or "id"
    frame = frame.reset_index(drop=True)
    config = recipe.applied_to(DataConfig.parsed({"id": name, "time_unit": unit or None}, "The request"))
    table = Table(frame if name in frame else frame.assign(**{name: "1"}), "The table", config, [])
    settle_id(table, None)
    if source := SOURCES.get(recipe.source):
        recode(table, source)
    seen = _own_rows(_on_trained_clock(table, recipe), recipe)
    firsts = seen.first_rows
    return _followed(table, recipe, as_array(seen.ids[firsts]), frame.loc[firsts].reset_index(drop=True))


def _followed(table: Table[DataConfig], recipe: Recipe, ids: Array, subjects: pd.DataFrame) -> Followed:
    reading = recipe.visits or VisitRecipe()
    config = _on_trained_clock(table, recipe).config
    if config.id is None:
        raise InputError(f"{table.source}: visits need the column of subjects. Name it with --id.")
    seen = open_history(table, recipe, reading) if config.history else _own_rows(table, recipe)
    times = seen.times_in(reading.unit)
    if reading.from_first_visit:
        times = elapsed(pd.Series(times, seen.ids.index).groupby(seen.ids).transform("min").to_numpy(), times)
    at_entry = _own_values(subjects, table, reading.markers) if config.history else None
    entry = recipe.entry and table.names.find(recipe.entry)
    entries = np.zeros(len(ids))
    if config.history and entry:
        own = VisitTable.read(table, entry)
        entries = pd.Series(own.times_in(reading.unit), own.ids).reindex(ids).to_numpy()
    visits = _visits(seen, times, ids, reading.markers, recipe, at_entry, entries)
    return Followed(subjects.drop(columns=reading.markers, errors="ignore"), visits)


def _on_trained_clock(table: Table[DataConfig], recipe: Recipe) -> Table[DataConfig]:
    reading = recipe.visits or VisitRecipe()
    start = reading.start and table.names.require(reading.start)
    table.config = table.config.model_copy(update={"start": start, "visits": reading.from_first_visit})
    return table


def _own_rows(table: Table[DataConfig], recipe: Recipe) -> VisitTable:
    name = named_time_column(table, recipe.visits)
    if name is None:
        wanted = recipe.visits and recipe.visits.time
        raise InputError(
            f"The model predicts from visits, and {table.source} lacks their times, {wanted!r}. Give a row for each "
            "visit with that column, or the visits' own file with --history."
        )
    return VisitTable.read(table, name)


def _asked(config: DataConfig, seen: VisitTable) -> VisitRecipe:
    return VisitRecipe(
        time=seen.time_column,
        start=config.start,
        from_first_visit=config.visits and not config.start,
        landmarks=config.landmarks,
        window=config.window,
    )


def _for_validation(trained: VisitRecipe, config: DataConfig, unit: str | None, notes: list[str]) -> VisitRecipe:
    """One landmark, at which the subjects at risk are a cohort like any other."""
    factor = conversion(unit, trained.unit) if unit and trained.unit else 1.0
    if len(config.landmarks) > 1 or (config.window and not np.isclose(config.window * factor, trained.window or 0)):
        raise InputError(
            "A model is validated at one landmark at a time, over the window that it was trained for. Give "
            "--landmarks one time, and for a shorter window set `horizon`."
        )
    middle = trained.landmarks[len(trained.landmarks) // 2]
    landmark = config.landmarks[0] * factor if config.landmarks else middle
    trained.check_landmark(landmark)
    if not config.landmarks and len(trained.landmarks) > 1:
        notes.append("The model is validated at the middle one of its landmarks. Name another with --landmarks.")
    return trained.model_copy(update={"landmarks": [landmark]})


def _markers(cohort: Cohort, table: Table[DataConfig], seen: VisitTable) -> list[str]:
    """The chosen columns that change. In a second file, so is any that may first be measured after time 0."""
    names = seen.changing_columns()
    if table.config.history and (seen.times[seen.first_rows] > 0).any():
        names = [name for name in seen.table.frame if name in names or name not in table.whole]
    own_names = [table.names.find(name) for name in names]
    markers = [
        name for name in own_names if name and (name in cohort.features or cohort.left_out.get(name) in _ONLY_AT_FIRST)
    ]
    markers = [name for name in markers if name not in cohort.omics]
    if not markers:
        raise InputError(
            f"No column that the study may use changes between the visits in {seen.table.source}. Check --features "
            "and --drop, or run the study without visits."
        )
    return markers


def _own_values(subjects: pd.DataFrame, table: Table[DataConfig], markers: list[str]) -> pd.DataFrame:
    """The markers that the subjects' own file has too, which are their values on entry."""
    return subjects[[name for name in markers if name in table.whole and name in subjects]]


def _visits(
    seen: VisitTable,
    times: Floats,
    ids: Array,
    markers: list[str],
    known: Recipe,
    at_entry: pd.DataFrame | None,
    entries: Floats,
) -> Visits:
    table = seen.table
    found = {own: name for name in markers if (own := table.names.find(name))}
    has_entry_values = at_entry is not None and at_entry.shape[1] > 0
    if absent := [
        name for name in markers if name not in found.values() and (at_entry is None or name not in at_entry)
    ]:
        raise InputError(f"{table.source} lacks the marker {listed(absent)}. Add the column, if only an empty one.")
    numbers = [own for own, name in found.items() if name in known.numbers]
    levels = {own: known.levels[name] for own, name in found.items() if name in known.levels}
    values, faults = typed_columns(table, list(found), numbers, levels)
    for fault in faults.values():
        raise NotANumberError(f"{fault} Or leave the column out with --drop.")
    if not known.visits:
        vouched = set(map(table.names.find, table.config.keep))
        refuse_far_codes(
            table,
            {name: values[name].to_numpy(float) for name in values.select_dtypes("number") if name not in vouched},
        )
    values = values.rename(columns=found)
    subjects = pd.Index(ids).get_indexer(seen.ids)
    is_used = (subjects >= 0) & ~np.isnan(times)
    subjects, times, values = subjects[is_used], times[is_used], values[is_used]
    if at_entry is not None and has_entry_values:
        categories = {*values.select_dtypes("category"), *at_entry.select_dtypes("category")}
        subjects = np.append(np.arange(len(ids)), subjects)
        times = np.append(entries, times)
        values = pd.concat([at_entry, values]).astype(dict.fromkeys(categories, "category"))
    if np.isinf(values.select_dtypes("number")).any(axis=None):
        raise InputError(f"{table.source}: a marker holds infinity. Make those cells missing.")
    return ordered_visits(subjects, times, values[markers])


def _with_types(recipe: Recipe, markers: pd.DataFrame, visit_time: str) -> Recipe:
    """A marker's type and labels are those of all visits, not of the first."""
    categories = markers.select_dtypes("category")
    numbers = [name for name in dict.fromkeys([*recipe.numbers, *markers]) if name not in categories]
    levels = recipe.levels | {name: categories[name].cat.categories.tolist() for name in categories}
    return recipe.model_copy(update={"numbers": numbers, "levels": levels, "visit_time": visit_time})
