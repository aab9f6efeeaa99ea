"""A competing event with columns of its own, such as death, joined to the event of interest."""

import numpy as np
import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.filters import quoted
from survtrack.cohort.outcomes.events import read_competing_flag
from survtrack.cohort.outcomes.labels import is_flag, tells_of_death
from survtrack.cohort.recipe import Recipe
from survtrack.core.errors import InputError
from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.files.table import Table


def competing_flag(table: Table[DataConfig], end: pd.Series, trained: Recipe | None) -> pd.Series:
    """1, 0 or NaN for each row. Without a column of flags, the competing event happened where its time is filled."""
    config = table.config
    if config.competing_event:
        return read_competing_flag(table, config.competing_event, trained)
    if end.notna().all():
        raise InputError(
            f"{table.source}, column {config.competing_time!r} is filled in every row. Name the column that says "
            "who had the competing event with --competing-event."
        )
    table.note(f"The competing event happened where {config.competing_time} is filled.")
    return end.notna().astype(float)


def first_event(table: Table[DataConfig], times: pd.DataFrame, end: pd.Series, flag: pd.Series) -> pd.DataFrame:
    """`times`, cut short where the competing event came first. At a tie, the event of interest counts."""
    config = table.config
    time = times["time"]
    is_free = (times["event"] == 0) & times["cause"].isna()
    if config.competing_time:
        refuse_untimed(table, (flag == 1) & end.isna() & is_free)
    is_earlier = (flag == 1) & (end < time) & times["event"].notna()
    is_first = is_earlier | ((flag == 1) & is_free & ~(end > time))
    is_too_late = (flag == 1) & is_free & (end > time)
    if is_too_late.sum() > is_first.sum():
        raise InputError(
            f"{table.source}: in {is_too_late.sum():,} of the {(is_too_late | is_first).sum():,} rows with the "
            f"competing event alone, it comes after {config.last_seen or config.time!r}, so it would count as "
            "censoring. If the event is found only at visits, give --left and --right. If these subjects are known "
            f"to have stayed free of it, give them the time in {config.competing_time!r}."
        )
    is_tied = (flag == 1) & (times["event"] == 1) & (end == time)
    if config.competing_time and _is_composite(times["event"] == 1, is_tied, is_first):
        is_first = is_tied
        _note(table, is_tied, f"with both at once, counted as competing since {config.event} seems to include them")
    else:
        # Where the two share a time, as with a cause of death, a tie is the rule.
        _note(table, is_tied & bool(config.competing_time), "with both at once, where the event counts")
    _note(table, is_earlier & (times["event"] == 1), "whose event came after the competing one, which counts instead")
    _note(
        table, is_too_late, "whose competing event came after follow-up for the event had ended, censored at that end"
    )
    _note(table, flag.isna() & is_free, f"with no event and an empty {config.competing_event}, censored")
    # "1" would be a poor name beside "death".
    flags = [label for label in times.loc[times["event"] == 1, "cause"].dropna().unique() if is_flag(label)]
    cause = times["cause"].mask(times["cause"].isin(flags), config.event)
    return times.assign(
        time=time.mask(is_first, end),
        event=times["event"].mask(is_first, 0.0),
        cause=cause.mask(is_first, _name(table, cause[times["event"] == 1])),
    )


def with_death(table: Table[DataConfig], bounds: pd.DataFrame, end: pd.Series, flag: pd.Series) -> pd.DataFrame:
    """`left` and `right`, with `end` and `died`. Someone who came to a visit was alive then, whatever `end` says."""
    died = flag == 1
    refuse_untimed(table, (died & end.isna())[table.frame.index])
    _note(table, flag.isna(), f"with an empty {table.config.competing_event}, taken to be alive")
    last_visit = bounds["right"].where(np.isfinite(bounds["right"]), bounds["left"])
    last_news = np.fmax(last_visit, end)
    table.note("Death competes with the event, which may have happened unseen between the last visit and death.")
    if not table.config.competing_event and (died & (end > last_visit)).any():
        table.note(
            "The living are followed to their last visit, and the dead beyond it, which overstates mortality. "
            "If there is later news of the living, give it in --competing-time, with --competing-event."
        )
    return bounds.assign(end=end.where(died, last_news), died=died.astype(float))


def refuse_untimed(table: Table[DataConfig], rows: pd.Series) -> None:
    """To drop only those who had the competing event would overstate the risk of the other."""
    if rows.any():
        raise InputError(
            f"{table.place(str(table.config.competing_time), rows)} has the competing event, and no time for it. "
            f"Fill it in, or empty {quoted(str(table.config.competing_event))} there to censor those subjects."
        )


def _is_composite(happened: pd.Series, is_tied: pd.Series, is_first: pd.Series) -> bool:
    """In recurrence-free survival a death is an event too: nobody dies before it, and some die just at it."""
    return bool(not is_first.any() and FEWEST_SUBJECTS <= is_tied.sum() <= happened.sum() / 2)


def _name(table: Table[DataConfig], events: pd.Series) -> str:
    """What the competing event is called."""
    config = table.config
    name = str(config.competing_event or config.competing_time)
    labels = table.texts(name).cat.categories if config.competing_event else []
    if not tells_of_death([name, *labels]):
        return name
    return "other death" if tells_of_death(events.dropna().unique()) else "death"


def _note(table: Table[DataConfig], rows: pd.Series, which: str) -> None:
    if count := int(rows.sum()):
        table.note(f"Subjects {which}: {f'{count:,}' if count >= FEWEST_SUBJECTS else f'under {FEWEST_SUBJECTS}'}.")
