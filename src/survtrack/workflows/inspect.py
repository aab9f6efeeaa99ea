"""What the reader makes of a file. Nothing is fitted."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.types import typed_columns
from survtrack.cohort.outcomes.cross_checks import is_own_death
from survtrack.cohort.reading import read_cohort
from survtrack.cohort.roles import NoOutcomeError, settle_outcome
from survtrack.cohort.subjects import open_subjects
from survtrack.cohort.suggestions import death_options, suggested_options, typed_options
from survtrack.core.outcome import Outcome


def inspect_data(config: DataConfig) -> dict[str, Any]:
    """Plain values, ready for JSON. If nothing names the outcome, `events` is None and options are suggested."""
    try:
        cohort = read_cohort(config)
    except NoOutcomeError:
        return _without_outcome(config)
    return _understood(cohort) | {"suggestions": _for_unused_deaths(config, cohort)}


def _for_unused_deaths(config: DataConfig, cohort: Cohort) -> list[str]:
    """The options to add, where the table tells of deaths that the outcome counts as censoring."""
    if cohort.outcome.causes or config.competing_columns or not any(map(is_own_death, cohort.left_out)):
        return []
    table, source = open_subjects(config, None, [])
    if source:
        return []
    settle_outcome(table, None, None)
    roles = table.config.model_dump(include={"time", "event", "left", "right", "last_seen", "start", "entry"})
    options = death_options(table, {role: name for role, name in roles.items() if name})
    return [typed_options(table, options)] if options else []


def _causes(y: Outcome) -> dict[str, int]:
    """The number of rows with each cause, the event of interest first."""
    if y.causes is None:
        return {}
    if y.died is not None:
        return dict(zip(y.causes, [int(y.event.sum()), int((y.died & ~y.event).sum())], strict=True))
    return {name: int(y.of_cause(place).event.sum()) for place, name in enumerate(y.causes)}


def _understood(cohort: Cohort) -> dict[str, Any]:
    y = cohort.outcome
    features = cohort.features
    clinical = features.columns.difference(cohort.omics, sort=False)
    gaps = sum(int(features[names].isna().to_numpy().sum()) for names in _batches(cohort.omics))
    return {
        "subjects": cohort.n_subjects,
        "rows": len(cohort),
        "weighted": cohort.weights is not None,
        "events": int(y.event.sum()),
        "causes": _causes(y),
        "deaths": None if y.died is None else int(y.died.sum()),
        "features": features.columns.tolist(),
        "source": cohort.recipe and cohort.recipe.source,
        "id": cohort.id_column,
        "groups": None if cohort.groups is None else len(np.unique(cohort.groups)),
        "censoring": y.counts(),
        "delayed_entry": y.entry is not None,
        "time_unit": y.unit,
        "follow_up": {"median_observed": float(np.median(y.midpoint)), "longest": y.follow_up},
        "columns": _described(features[clinical]),
        "omics": {"features": len(cohort.omics), "missing": gaps / max(len(cohort.omics) * len(cohort), 1)},
        "blocks": {block: _block(features[list(columns)]) for block, columns in cohort.blocks.items()},
        "unlabeled": 0 if cohort.unlabeled is None else len(cohort.unlabeled),
        "flow": [asdict(step) for step in cohort.flow],
        "left_out": cohort.left_out,
        "notes": list(cohort.notes),
    }


def _block(columns: pd.DataFrame) -> dict[str, Any]:
    """`missing` is the share of gaps among the subjects who have the block."""
    is_gap = columns.isna().to_numpy()
    is_gap = is_gap[~is_gap.all(axis=1)]
    return {"features": columns.shape[1], "subjects": len(is_gap), "missing": float(is_gap.sum() / max(is_gap.size, 1))}


def _without_outcome(config: DataConfig) -> dict[str, Any]:
    table, _ = open_subjects(config, None, [])
    dates = [name for name in table.frame if table.holds_dates(name)]
    columns, faults = typed_columns(table, table.frame.columns.drop(dates).tolist(), [], {})
    described = {column["name"]: column for column in _described(columns)}
    for name in (*dates, *faults):
        kind = "date" if name in dates else "numbers and text"
        described[name] = {"name": name, "type": kind, "missing": int(table.texts(name).isna().sum()), "values": ""}
    return {
        "subjects": len(table) if table.config.id is None else table.texts(table.config.id).nunique(),
        "events": None,
        "features": [],
        "rows": len(table),
        "source": table.config.source,
        "id": table.config.id,
        "columns": [described[name] for name in table.frame],
        "notes": table.notes,
        "suggestions": suggested_options(table),
    }


def _described(columns: pd.DataFrame) -> list[dict[str, Any]]:
    described = []
    for name, column in columns.items():
        if not column.count():
            kind = "empty"
            values = ""
        elif isinstance(column.dtype, pd.CategoricalDtype):
            labels = column.value_counts().index
            kind = "category"
            values = ", ".join(labels[:4]) + (f" and {len(labels) - 4:,} more" if len(labels) > 4 else "")
        else:
            kind = "number"
            values = f"{column.min():.6g} to {column.max():.6g}, median {column.median():.6g}"
        described.append({"name": name, "type": kind, "missing": int(column.isna().sum()), "values": values})
    return described


def _batches(names: tuple[str, ...]) -> list[list[str]]:
    return [list(names[start : start + 2000]) for start in range(0, len(names), 2000)]
