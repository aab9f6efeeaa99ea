"""Guesses at the options that a table needs, from its columns' names and values. They are shown, never applied."""

import re
import shlex
from contextlib import suppress
from itertools import product

import pandas as pd

from survtrack.cohort.config import DataConfig
from survtrack.cohort.covariates.endpoints import matching_flag
from survtrack.cohort.outcomes.cross_checks import is_own_death, unread_event_flag
from survtrack.cohort.outcomes.events import needs_censored
from survtrack.cohort.outcomes.labels import is_plain_status, means_no_event, tells_of_death
from survtrack.core.causes import MOST_CAUSES
from survtrack.core.errors import InputError
from survtrack.files.cells.numbers import readings
from survtrack.files.names import words
from survtrack.files.table import Table

_TIME = r"time|days|months|years|weeks|surv|duration|follow|(^|_)(os|t|fu|tte|aval|tenure)(_|$)"
_EVENT = r"status|event|dea(d|th)|died|cens|cnsr|delta|fstat|fustat|outcome|cause|relaps|recur|progress|(^|_)(os|dem)$"
_LEFT = r"(^|_)(l|left|lower|lo|ltime|time1)(_|$)"
_RIGHT = r"(^|_)(r|u|right|upper|hi|rtime|time2)(_|$)"
_START = r"start|diagnos|(^|_)dx|enrol|random|baseline|entry|surgery|index"
_END = r"end|exit|last|follow|contact|seen|censor"
_ENTRY = r"^e$|(^|_)entry(_|$)"
_MOST_COLUMNS = 300
_ID = r"(^|_)(id|rid|subject|patient)$"


def suggested_options(table: Table[DataConfig]) -> list[str]:
    """Up to three sets of options, the likeliest first."""

    def named(pattern: str) -> list[str]:
        return [name for name in table.frame if re.search(pattern, words(name)) and table.frame[name].notna().any()]

    def times(pattern: str) -> list[str]:
        return [name for name in named(pattern)[:30] if _holds_times(table, name)]

    def dates(pattern: str) -> list[str]:
        return [name for name in named(pattern)[:30] if table.holds_dates(name)]

    events = [name for name in named(_EVENT)[:30] if _holds_statuses(table, name)]
    found = [{"time": time, "event": event} for time, event in _pairs(table, times(_TIME), events)]
    intervals = [_interval(table, left, right) for left, right in product(times(_LEFT), times(_RIGHT))]
    # A time of death beside two bounds is likelier the competing event than the outcome.
    found = sorted([*found, *intervals], key=lambda options: bool(intervals) and _is_of_death(table, options))
    for start, end in product(dates(_START), dates(_END)):
        found += [{"start": start, "time": death, "last-seen": end} for death in dates("death|event") if death != end]
        found += [{"start": start, "time": end, "event": event} for event in events]
    ids = [table.config.id] if table.config.id else named(_ID)
    if ids and table.texts(ids[0]).nunique() < 0.8 * len(table):
        moments = [*dates("date|visit"), *times(f"visit|^age$|{_TIME}")]
        moments = [when for when in moments if _differs_in_each_row(table, when, ids[0])]
        # A time that a subject's rows share is an outcome's own, and no visit's.
        shared = [options for options in found if "time" in options and options["time"] not in moments]
        found = shared or [{"visits": "", "time": when, "event": event} for when, event in product(moments, events)]
    if illness := next((options for options in found if death_options(table, options)), None):
        found.insert(0, illness | death_options(table, illness))
    return [typed_options(table, {"id": ids[0], **options} if ids else options) for options in found[:3]]


def death_options(table: Table[DataConfig], outcome: dict[str, str]) -> dict[str, str]:
    """The options for a death that has columns of its own, beside an `outcome` that is no death."""
    if _is_of_death(table, outcome):
        return {}
    columns = table.frame.columns[:_MOST_COLUMNS].tolist()
    unused = [name for name in columns if name not in outcome.values()]
    of_death = [name for name in unused if is_own_death(name)]
    flags = [name for name in of_death if table.labels(name).nunique() == 2]
    clocks = [name for name in unused if name in of_death or re.search(_TIME, words(name))]
    clocks = [name for name in clocks[:30] if table.holds_dates(name) or _holds_times(table, name)]
    partly_filled = [name for name in clocks if name in of_death and table.texts(name).isna().any()]
    if not flags:
        return {"competing-time": partly_filled[0]} if partly_filled else {}
    matched = [name for name in clocks if matching_flag(name, flags[:1], columns)]
    # Such as `futime`, which is no other flag's time.
    others = [name for name in unused if table.frame[name].nunique() == 2 and name != flags[0]]
    unmatched = [name for name in clocks if not matching_flag(name, others, columns)]
    if time := next(iter([*matched, *(name for name in clocks if name in of_death), *unmatched]), None):
        return {"competing-time": time, "competing-event": flags[0]}
    return {}


def typed_options(table: Table[DataConfig], options: dict[str, str]) -> str:
    """As on the command line, with a word in capitals for each value that the user must choose."""
    parts = [f"--{key} {shlex.quote(name)}" if name else f"--{key}" for key, name in options.items()]
    if "event" in options and not is_plain_status(column := table.labels(options["event"])):
        parts.append("--event-value VALUE")
        if needs_censored(column) and "visits" not in options:
            parts.append("--censored VALUES")
    return " ".join(parts)


def _is_of_death(table: Table[DataConfig], options: dict[str, str]) -> bool:
    if "event" not in options:
        return tells_of_death([words(options.get("time", ""))])
    return tells_of_death([words(options["event"]), *table.labels(options["event"]).cat.categories])


def _interval(table: Table[DataConfig], left: str, right: str) -> dict[str, str]:
    """With the flag without which `right` would be misread, and a time of entry."""
    options = {"left": left, "right": right}
    quiet = table.quietly()
    with suppress(InputError):
        bounds = pd.DataFrame({role: quiet.moments(name) for role, name in options.items()}, table.frame.index)
        if flag := unread_event_flag(table, bounds):
            options["event"] = flag
        for name in table.frame.columns[:_MOST_COLUMNS]:
            if re.search(_ENTRY, words(name)) and (quiet.moments(name) <= bounds["left"]).all():
                return options | {"entry": name} if _holds_times(table, name) else options
    return options


def _holds_statuses(table: Table[DataConfig], name: str) -> bool:
    """Two or three labels; or more causes, beside a label that plainly means no event."""
    labels = table.labels(name).cat.categories
    return 2 <= len(labels) <= (MOST_CAUSES if any(map(means_no_event, labels[:100])) else 3)


def _pairs(table: Table[DataConfig], times: list[str], events: list[str]) -> list[tuple[str, str]]:
    """A time or a flag that has its match goes with no other."""
    columns = table.frame.columns.tolist()
    flags = [name for name in columns[:_MOST_COLUMNS] if name in events or table.frame[name].nunique() == 2]
    matched = {time: flag for time in times if (flag := matching_flag(time, flags, columns))}
    rest = product([time for time in times if time not in matched], [e for e in events if e not in matched.values()])
    likeliest_first = sorted(matched.items(), key=lambda pair: pair[1] not in events)
    return likeliest_first + sorted(rest, key=lambda pair: -len(_parts(pair[0]) & _parts(pair[1])))


def _differs_in_each_row(table: Table[DataConfig], name: str, subject: str) -> bool:
    return bool(table.frame[[subject, name]].dropna().duplicated().mean() < 0.05)


def _parts(name: str) -> set[str]:
    return set(words(name).split("_"))


def _holds_times(table: Table[DataConfig], name: str) -> bool:
    labels = table.texts(name).cat.categories[:200].tolist()
    return bool(len(labels) > 3 and readings(labels).is_number.mean() > 0.9)
