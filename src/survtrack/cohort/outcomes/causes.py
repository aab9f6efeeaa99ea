"""The names and the order of a cohort's competing causes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.outcomes.labels import is_flag, is_usual, label_key
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.rows.ids import id_codes
from survtrack.core.causes import ILLNESS_AND_DEATH, MOST_CAUSES
from survtrack.core.errors import InputError, listed
from survtrack.core.outcome import Outcome
from survtrack.core.privacy import FEWEST_SUBJECTS, count_subjects, subject_codes
from survtrack.files.table import Table

OTHER_CAUSES = "other causes"


def with_causes(table: Table[DataConfig], y: Outcome, times: pd.DataFrame, trained: Recipe | None) -> Outcome:
    """`y` with the competing events of `times`. Causes are named last, so that only the final subjects count."""
    labels = times["cause"].loc[table.frame.index] if "cause" in times else pd.Series(None, table.frame.index, object)
    competing = labels.mask(y.event)
    if trained:
        _refuse_another_kind(table, y, competing.notna().any(), trained)
    has_competing = competing.notna().any() if y.died is None else y.died.any()
    if not (trained.causes if trained else has_competing):
        if table.config.competing_columns:
            table.note("Nobody has the competing event before the event of interest, so there is one kind of event.")
        return replace(y, causes=None, end=None, died=None)
    if y.died is not None:
        return y
    if trained:
        causes = trained.causes
        named = _as_trained(table, competing.dropna().unique().tolist(), causes)
    else:
        named = _named(table, competing)
        others = sorted(set(named.values()), key=lambda name: (name == OTHER_CAUSES, name))
        causes = [_name_of_interest(table, labels.where(y.event), others), *others]
    places = competing.map({label: causes.index(name, 1) for label, name in named.items()})
    y = replace(y, causes=tuple(causes), competing=places.astype(float).fillna(0).to_numpy(np.int64))
    table.note(_described(table, y))
    return y


def _named(table: Table[DataConfig], competing: pd.Series) -> dict[str, str]:
    """Each label's cause. A rare one could not be modelled, and its label may tell of one subject."""
    counts = _subjects_by_label(table, competing)
    common = counts.index[counts >= FEWEST_SUBJECTS]
    if len(counts) >= MOST_CAUSES:
        # The event of interest and the merged cause take a place each.
        common = common[: MOST_CAUSES - 2]
    rest = counts.index.difference(common)
    if len(rest) == 1 and is_usual(rest[0]):
        common = counts.index
    elif len(rest):
        table.note(f"The rarest competing causes are merged into one, {OTHER_CAUSES!r}.")
    return {label: label if label in common else OTHER_CAUSES for label in counts.index}


def _name_of_interest(table: Table[DataConfig], events: pd.Series, others: list[str]) -> str:
    counts = _subjects_by_label(table, events)
    name = " or ".join(sorted(label for label, count in counts.items() if count >= FEWEST_SUBJECTS or is_usual(label)))
    return name if name and name not in others else "event of interest"


def _subjects_by_label(table: Table[DataConfig], labels: pd.Series) -> pd.Series:
    """The commonest first."""
    group = table.config.group
    subjects = subject_codes(len(table), id_codes(table, group).to_numpy() if group else None)
    codes, distinct = pd.factorize(labels, sort=True)
    counts = count_subjects(codes[codes >= 0], len(distinct), subjects[codes >= 0])
    return pd.Series(counts, distinct).sort_values(ascending=False, kind="stable")


def _as_trained(table: Table[DataConfig], labels: list[str], trained: list[str]) -> dict[str, str]:
    """Each competing label's cause, among those of a `trained` model."""
    interest, *causes = trained
    if not is_flag(interest) and not interest.isdigit() and label_key(interest) in map(label_key, labels):
        raise InputError(f"The model predicts {interest!r}, which is read here as competing. Check --event-value.")
    by_key = {label_key(name): name for name in causes}
    new = [label for label in labels if label_key(label) not in by_key]
    if new and len(causes) > 1 and OTHER_CAUSES not in causes:
        raise InputError(
            f"{table.source} has the competing cause {listed(new)}, and the model knows only {listed(causes)}. "
            "Give those rows one of the model's labels or, if they had no event, list theirs in --censored."
        )
    if new:
        table.note(f"Competing causes that the model does not know by name count as its {causes[-1]!r}.")
    return {label: by_key.get(label_key(label), causes[-1]) for label in labels}


def _refuse_another_kind(table: Table[DataConfig], y: Outcome, has_competing: bool, trained: Recipe) -> None:
    is_illness_death = tuple(trained.causes) == ILLNESS_AND_DEATH
    if not trained.causes and (has_competing or y.end is not None):
        raise InputError(
            f"The model knows one kind of event, and {table.source} is read with a competing one. Leave out "
            "--censored, --competing-time and --competing-event, or train a model with the competing event."
        )
    if is_illness_death and y.end is None:
        raise InputError(
            f"The model is of illness and death, so {table.source} needs both. Give --left and --right, or --visits, "
            "with --competing-time and --competing-event."
        )
    if trained.causes and not is_illness_death and (y.end is not None or y.has_intervals):
        raise InputError(
            f"The model is of competing risks, which need exact times. Give {table.source} --time and --event."
        )
    had_columns = trained.competing_time or trained.competing_event
    if had_columns and not (table.config.competing_columns or has_competing or is_illness_death):
        raise InputError(
            f"{table.source} lacks the column {had_columns!r}, which held the competing event in training. "
            "Name this file's with --competing-time and --competing-event."
        )


def _described(table: Table[DataConfig], y: Outcome) -> str:
    _, *causes = y.causes or ()
    if not y.had_competing.any():
        return f"Nobody here has a competing event ({listed(causes)}). If some had, check the outcome's columns."
    text = f"Competing with the event: {listed(causes, MOST_CAUSES)}."
    if table.config.competing_columns:
        return text
    return f"{text} If a value only ends follow-up, list it in --censored, with the others that mean no event."
