"""From a table of visits to one row a subject: the first visit's covariates, and the visits around the event."""

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.outcomes.competing import competing_flag, with_death
from survtrack.cohort.outcomes.events import read_status
from survtrack.cohort.outcomes.labels import tells_of_death
from survtrack.cohort.outcomes.times import elapsed, since_start
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.sources.applying import staged_visits
from survtrack.cohort.sources.source import Stages
from survtrack.core.errors import InputError, listed
from survtrack.files.cells.labels import identifiers
from survtrack.files.table import Table


def read_visits(
    table: Table[DataConfig], stages: Stages | None, trained: Recipe | None
) -> tuple[pd.DataFrame, str | None]:
    """Each subject's `left` and `right`, both NaN without follow-up; and their unit, if the file shows it.

    Time runs from `start`, or else from the first visit. `table` keeps the first visits alone. Where the table tells
    of deaths, there are also `end`, `died` and `entry`.
    """
    config = table.config
    rows, unit = _with_times(table, {"onset": config.onset, "end": config.competing_time})
    if config.competing_columns:
        rows["end"] = rows.get("end", rows["time"])
        rows["died"] = competing_flag(table, rows["end"], trained)
    visits = _in_order(table, rows)
    if stages:
        visits["at_risk"], visits["status"] = staged_visits(table, stages, _is_first(table, visits))
        table.note(f"The event is {stages.description}.")
    else:
        status = read_status(table, str(config.event), trained, _passing_labels(table, visits))
        is_death = status.column.isin(status.competing)
        # A row that records a death is no visit, and says nothing of the illness.
        visits["status"] = status.happened.mask(is_death)
        had_such_rows = trained and trained.causes and not (trained.competing_time or trained.competing_event)
        if (status.competing or had_such_rows) and not config.competing_columns:
            rows = rows.assign(end=rows["time"], died=is_death.astype(float))
    deaths = _deaths(table, rows) if "died" in rows else None
    if config.onset:
        _date_the_status(table, visits)
    table.drop(visits["status"].isna()[table.frame.index], "Visits with no status")
    visits = visits.dropna(subset="status")
    by_subject = visits.groupby("subject", sort=False)
    if deaths is not None:
        visits[["end", "died"]] = deaths.loc[visits["subject"]].to_numpy()
    if not config.start:
        moments = ["time"] if deaths is None else ["time", "end"]
        visits[moments] = elapsed(by_subject["time"].transform("first").to_numpy(), visits[moments].to_numpy().T).T
    happened = by_subject["status"].cummax() == 1
    _refuse_ever_status(table, visits, happened)
    right = visits["time"].where(happened).groupby(visits["subject"]).transform("min")
    left = visits["time"].where(~happened).groupby(visits["subject"]).transform("max")
    table.drop(~_is_first(table, visits), "Visits after a subject's first")
    if stages:
        table.drop(
            ~visits["at_risk"][table.frame.index].astype(bool), f"Subjects not at risk of {stages.description} at first"
        )
    # Those who died before a first visit are in no table, so deaths can be counted only from that visit on.
    is_prevalent = (right <= 0) if deaths is None else (right <= 0) | left.isna()
    table.drop(is_prevalent[table.frame.index], "Subjects who had had the event by their first visit")
    uses_history = config.uses_history or (trained and trained.visits)
    covariates = "" if uses_history else ", and covariates are those of the first visit"
    table.note(f"Time runs from {config.start or 'the first visit'}{covariates}.")
    if deaths is None:
        return pd.DataFrame({"left": left.where((left > 0) | right.notna()), "right": right}), unit
    bounds = pd.DataFrame({"left": left, "right": right, "entry": visits["time"].clip(lower=0)})
    # Visits after the diagnosis show that the subject was alive.
    last_visit = visits.groupby("subject")["time"].transform("max")
    end = visits["end"].where(visits["died"] == 1, np.fmax(visits["end"], last_visit))
    times = with_death(table, bounds.loc[table.frame.index], end[table.frame.index], visits["died"][table.frame.index])
    has_follow_up = (times["end"] > times["entry"]) | (times["died"] == 1) | times["right"].notna()
    return times.assign(left=times["left"].clip(lower=0).where(has_follow_up)), unit


def keep_first_visits(table: Table[DataConfig], stages: Stages | None) -> None:
    """For subjects whose outcome is not needed."""
    visits = _in_order(table, _with_times(table, {})[0])
    first = _is_first(table, visits)
    at_risk, reached = staged_visits(table, stages, first) if stages else (first, first)
    table.drop(~first, "Visits after a subject's first")
    if stages:
        elsewhere = (reached.notna() & ~at_risk)[table.frame.index]
        table.drop(elsewhere, f"Subjects not at risk of {stages.description} at first")


def _with_times(table: Table[DataConfig], more: dict[str, str | None]) -> tuple[pd.DataFrame, str | None]:
    """Each row's `subject` and `time`, and those of `more` columns that are given; and their unit."""
    config = table.config
    if config.id is None:
        raise InputError(f"{table.source}: a table of visits needs its column of subjects. Name it with --id.")
    ids = identifiers(table.frame[config.id])
    if ids.isna().any():
        raise InputError(f"{table.place(config.id, ids.isna())} is empty. Fill it in.")
    columns = {role: name for role, name in {"time": config.time, **more}.items() if name}
    times, unit = since_start(table, list(columns.values()))
    rows = pd.DataFrame(dict(zip(columns, times, strict=True)), index=ids.index)
    return rows.assign(subject=pd.factorize(ids)[0]), unit


def _in_order(table: Table[DataConfig], rows: pd.DataFrame) -> pd.DataFrame:
    table.drop(rows["time"].isna(), "Visits with no time")
    return rows.dropna(subset="time").sort_values(["subject", "time"], kind="stable")


def _passing_labels(table: Table[DataConfig], visits: pd.DataFrame) -> list[str]:
    """Statuses after which subjects are seen again with another, such as MCI. They are stages, and end nothing."""
    labels = table.quietly().labels(str(table.config.event))[visits.index].dropna().astype(object)
    following = labels.groupby(visits["subject"]).shift(-1)
    passing = labels[following.notna() & (following != labels)].unique()
    return [label for label in passing if not tells_of_death([label])]


def _deaths(table: Table[DataConfig], rows: pd.DataFrame) -> pd.DataFrame:
    """Each subject's `end` and `died`, which may be on every row, on one, or on a row of their own."""
    config = table.config
    is_death = rows["died"] == 1
    of_deaths = rows["end"].where(is_death).groupby(rows["subject"])
    by_subject = rows.groupby("subject")
    is_always = is_death.groupby(rows["subject"]).all() & (of_deaths.nunique() > 1)
    if is_always.any():
        column = config.competing_time or config.competing_event or config.event
        raise InputError(
            f"{table.source}, column {column!r}: the subject in data row "
            f"{listed(rows.index[rows['subject'] == is_always.idxmax()] + 1)} would have died at several times. "
            "Name a column that has one time of death for each subject with --competing-time."
        )
    died = by_subject["died"].max()
    return pd.DataFrame({"end": of_deaths.min().where(died == 1, by_subject["end"].max()), "died": died})


def _is_first(table: Table[DataConfig], visits: pd.DataFrame) -> pd.Series:
    return ~visits["subject"].duplicated()[table.frame.index]


def _date_the_status(table: Table[DataConfig], visits: pd.DataFrame) -> None:
    """A status of "ever" holds from the onset, and one of "never" only up to the time in that column, if any."""
    ever = visits["status"] == 1
    first = visits.groupby("subject")["time"].transform("first")
    visits.loc[~ever & (visits["time"] > visits["onset"]) & (visits["onset"] >= first), "status"] = np.nan
    visits["status"] = visits["status"].mask(ever, (visits["time"] >= visits["onset"]).astype(float))
    visits.loc[ever & visits["onset"].isna(), "status"] = np.nan
    seen = visits["status"].groupby(visits["subject"]).transform("max")
    if late := visits.loc[ever & (seen == 0), "subject"].nunique():
        table.note(f"Subjects whose onset is after their last visit, and who are censored there: {late:,}.")


def _refuse_ever_status(table: Table[DataConfig], visits: pd.DataFrame, happened: pd.Series) -> None:
    changes = (happened.groupby(visits["subject"]).nunique() > 1).any()
    if not changes and (visits["subject"][happened].duplicated().any() or not table.config.start):
        raise InputError(
            f"{table.source}, column {table.config.event!r}: no subject goes from event-free to the event between "
            "visits. If the column says who ever had the event, name the column of onset times with --onset."
        )
