"""The event column, held against the rest of the table."""

import re

import numpy as np
import pandas as pd
from scipy import stats

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.cohort.outcomes.labels import means_no_event
from survtrack.core.errors import InputError
from survtrack.files.names import words
from survtrack.files.table import Table

_DEAD = re.compile(r"(\d\W+)?(dead|deceased|died|death|expired|dod|doc)\b", re.IGNORECASE)
_ALIVE = re.compile(r"(\d\W+)?(alive|living|survived|survivor|ned|awd)\b", re.IGNORECASE)
_DEATH_NAME = re.compile(r"(^|_)(death|dead|died|deceased|dod|mortality)(_|$)")
_NOT_OWN_DEATH = re.compile(r"famil|father|mother|parent|sibling|spouse|censor|free")
_FLAGS = {"1": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "false": 0.0, "no": 0.0}
_MOST_COLUMNS = 300
_MOST_LABELS = 20
_NEARLY_ALL = 0.9
_CHANCE = 1e-3
_FEWEST_ROWS = 5


def contradicting_column(table: Table[DataConfig], status: pd.Series) -> str | None:
    """Another column by which those with the event are alive, and most of the others dead."""
    for name in table.frame.columns[:_MOST_COLUMNS]:
        died = None if name in (table.config.event, *table.config.competing_columns) else _deaths(table, name)
        if died is None:
            continue
        with_event = died[status == 1].dropna()
        without = died[status == 0].dropna()
        if min(len(with_event), len(without)) >= 3 and with_event.mean() <= 1 - _NEARLY_ALL and without.mean() > 0.5:
            return name
    return None


def is_own_death(name: str) -> bool:
    """Whether a column is named for the subject's death, and not a relative's."""
    return bool(_DEATH_NAME.search(words(name))) and not _NOT_OWN_DEATH.search(words(name))


def unread_event_flag(table: Table[DataConfig], bounds: pd.DataFrame) -> str | None:
    """A column that is 0 just where `right` repeats `left`, as some programs write a subject without the event."""
    is_repeated = bounds["left"] == bounds["right"]
    if not np.isfinite(bounds["right"]).all() or is_repeated.all() or is_repeated.sum() < _FEWEST_ROWS:
        return None
    kept = set(map(table.names.find, table.config.keep))
    for name in table.frame.columns[:_MOST_COLUMNS]:
        if name in (*kept, *table.config.outcome_columns) or table.frame[name].nunique() != 2:
            continue
        column = table.texts(name)
        is_free = column.isin(list(filter(means_no_event, column.cat.categories)))
        if is_free.any() and is_repeated[is_free].all() and is_free[is_repeated].mean() >= _NEARLY_ALL:
            return name
    return None


def refuse_one_sided_loss(table: Table[DataConfig], times: pd.DataFrame) -> None:
    """Rows with half an outcome are dropped, which is harmless only if it takes both statuses alike."""
    config = table.config
    if "event" not in times:
        return
    rows = times.loc[table.frame.index]
    is_timed = rows["time"].notna()
    is_blank = is_timed & rows["event"].isna()
    if set(rows.loc[is_timed, "event"].dropna()) == {1} and is_blank.sum() >= 3 and not config.use_unlabeled:
        raise InputError(
            f"{table.source}, column {config.event!r} is empty in {is_blank.sum():,} rows and an event in all others, "
            "so only events would remain. If an empty cell means no event, fill it in with 0."
        )
    is_lost = ~is_timed & rows["event"].notna()
    for status, what in ((0, "without the event"), (1, "with the event")):
        has_status = rows["event"] == status
        lost = (is_lost & has_status).sum()
        if not lost or lost < max(_NEARLY_ALL * is_lost.sum(), 0.1 * has_status.sum()):
            continue
        by_chance = stats.hypergeom.sf(lost - 1, rows["event"].count(), has_status.sum(), is_lost.sum())
        if by_chance < _CHANCE:
            raise InputError(
                f"{table.source}: {lost:,} of the {has_status.sum():,} rows {what} have no time, and hardly any other "
                f"row lacks one. Dropping them would distort every estimate. {_remedy(table, status)}"
            )


def _remedy(table: Table[DataConfig], status: int) -> str:
    config = table.config
    if config.source == "gdc" and status == 0:
        return "GDC keeps these times in follow_up.tsv. Put that file beside this one."
    if config.last_seen:
        return f"Fill in {config.time if status else config.last_seen!r}."
    if status == 1:
        return (
            f"If events have their own column of times, give it as --time, with --last-seen {quoted(str(config.time))}."
        )
    return "Name the column that says when they were last seen with --last-seen, or fill in their times."


def _deaths(table: Table[DataConfig], name: str) -> pd.Series | None:
    """1 where a column says that the subject died, and 0 where it says not: in words, as a flag, or by being filled."""
    is_named = bool(_DEATH_NAME.search(words(name)))
    if _NOT_OWN_DEATH.search(words(name)) or not (is_named or table.frame[name].dtype.kind == "O"):
        return None
    if not is_named and table.frame[name].nunique() > _MOST_LABELS:
        return None
    column = table.texts(name)
    labels = column.cat.categories
    if any(map(_ALIVE.match, labels)):
        otherwise = 1.0 if is_named else np.nan
        meanings = [0.0 if _ALIVE.match(label) else 1.0 if _DEAD.match(label) else otherwise for label in labels]
    elif not is_named:
        return None
    elif all(label.casefold() in _FLAGS for label in labels):
        meanings = [_FLAGS[label.casefold()] for label in labels]
    else:
        return column.notna().astype(float)
    return pd.Series(np.append(meanings, np.nan)[column.cat.codes], column.index)
