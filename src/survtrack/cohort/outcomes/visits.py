"""From a table of visits to one row a subject: the first visit's covariates, and the visits around the event."""

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.outcomes.events import read_status
from survtrack.cohort.outcomes.times import elapsed, since_start
from survtrack.cohort.sources.source import Stages
from survtrack.cohort.sources.treatment import staged_visits
from survtrack.core.errors import InputError
from survtrack.files.cells.labels import identifiers
from survtrack.files.table import Table


def read_visits(table: Table[DataConfig], stages: Stages | None) -> tuple[pd.DataFrame, str | None]:
    """Each subject's `left` and `right`, both NaN without follow-up; and their unit, if the file shows it.

    Time runs from `start`, or else from the first visit. `table` keeps the first visits alone.
    """
    config = table.config
    visits, unit = _in_order(table, [config.onset] if config.onset else [])
    if stages:
        visits["at_risk"], visits["status"] = staged_visits(table, stages, _is_first(table, visits))
        table.note(f"The event is {stages.description}.")
    else:
        visits["status"] = read_status(table, str(config.event))
    if config.onset:
        _date_the_status(table, visits)
    table.drop(visits["status"].isna()[table.frame.index], "Visits with no status")
    visits = visits.dropna(subset="status")
    by_subject = visits.groupby("subject", sort=False)
    if not config.start:
        visits["time"] = elapsed(by_subject["time"].transform("first").to_numpy(), visits["time"].to_numpy())
    happened = by_subject["status"].cummax() == 1
    _refuse_ever_status(table, visits, happened)
    right = visits["time"].where(happened).groupby(visits["subject"]).transform("min")
    left = visits["time"].where(~happened).groupby(visits["subject"]).transform("max")
    table.drop(~_is_first(table, visits), "Visits after a subject's first")
    if stages:
        table.drop(
            ~visits["at_risk"][table.frame.index].astype(bool), f"Subjects not at risk of {stages.description} at first"
        )
    table.drop((right <= 0)[table.frame.index], "Subjects who had had the event by their first visit")
    table.note(f"Time runs from {config.start or 'the first visit'}, and covariates are those of the first visit.")
    return pd.DataFrame({"left": left.where((left > 0) | right.notna()), "right": right}), unit


def keep_first_visits(table: Table[DataConfig], stages: Stages | None) -> None:
    """For subjects whose outcome is not needed."""
    visits, _ = _in_order(table, [])
    first = _is_first(table, visits)
    at_risk, reached = staged_visits(table, stages, first) if stages else (first, first)
    table.drop(~first, "Visits after a subject's first")
    if stages:
        elsewhere = (reached.notna() & ~at_risk)[table.frame.index]
        table.drop(elsewhere, f"Subjects not at risk of {stages.description} at first")


def _in_order(table: Table[DataConfig], onset: list[str]) -> tuple[pd.DataFrame, str | None]:
    config = table.config
    if config.id is None:
        raise InputError(f"{table.source}: a table of visits needs its column of subjects. Name it with --id.")
    ids = identifiers(table.frame[config.id])
    if ids.isna().any():
        raise InputError(f"{table.place(config.id, ids.isna())} is empty. Fill it in.")
    times, unit = since_start(table, [str(config.time), *onset])
    visits = pd.DataFrame({"subject": pd.factorize(ids)[0], "time": times[0], "onset": times[-1]}, index=ids.index)
    table.drop(visits["time"].isna(), "Visits with no time")
    return visits.dropna(subset="time").sort_values(["subject", "time"], kind="stable"), unit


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
