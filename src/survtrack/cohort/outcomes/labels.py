"""What the usual labels of a status column mean."""

import re
from collections.abc import Iterable

import pandas as pd

from survtrack.files.cells.labels import spelling_key, tidy

_YES = "1|true|yes|y"
_NO = "0|false|no|n"
_DEATH = "dead|deceased|died|death"
_EVENT = re.compile(rf"{_YES}|{_DEATH}|event|1:.*")
_NO_EVENT = re.compile(rf"{_NO}|alive|living|censor(ed)?|no event|0:.*")
_NO_EVENT_BESIDE_CAUSES = re.compile(r"none|cens|event.?free|lost|lost.to.follow.?up|ltfu")
_MAY_BE_NO_EVENT = re.compile(
    r"aliv|living|cens|lost|withdr|drop|moved|migrat|transfer|consent|complet|ongoing|free|remission|"
    r"end.of|^(no|not|non|ned|awd|well|healthy|normal|stable)\b"
)
_MAY_BE_REVERSED = re.compile("censor|cnsr|alive|living|free|surviv(ed|or)", re.IGNORECASE)


def label_key(label: str) -> str:
    """What the spellings of one label share."""
    return re.sub(r"(?<=\d)[.,]0+$", "", spelling_key(tidy(label)).casefold())


def is_plain_status(column: pd.Series) -> bool:
    """Whether the labels and the column's name leave no doubt about which is the event."""
    labels = column.cat.categories
    if not all(means_event(label) or _NO_EVENT.fullmatch(label_key(label)) for label in labels):
        return False
    if all(map(is_flag, labels)):
        return not may_be_reversed(str(column.name))
    # Censored, event and death are three outcomes. 0, 1, alive and dead are two, in two spellings.
    events = list(filter(means_event, labels))
    are_deaths = {bool(re.fullmatch(rf"(1:)?({_DEATH})", label_key(label))) for label in events}
    return len(are_deaths) < 2 or len(labels) - len(events) != 1


def may_be_reversed(name: str) -> bool:
    """In a column called `censored`, 1 may well mean no event."""
    return bool(_MAY_BE_REVERSED.search(name))


def is_flag(label: str) -> bool:
    return bool(re.fullmatch(f"{_YES}|{_NO}", label_key(label)))


def means_event(label: str) -> bool:
    return bool(_EVENT.fullmatch(label_key(label)))


def means_no_event(label: str) -> bool:
    key = label_key(label)
    return bool(_NO_EVENT.fullmatch(key) or _NO_EVENT_BESIDE_CAUSES.fullmatch(key))


def may_mean_no_event(label: str) -> bool:
    """As `withdrew` and `alive with disease` may."""
    return bool(_MAY_BE_NO_EVENT.search(label_key(label)))


def tells_of_death(texts: Iterable[str]) -> bool:
    """Whether any of these labels or names does."""
    return any(re.search(rf"(?<![a-z])({_DEATH}|vital|dth)", text.casefold()) for text in texts)


def is_usual(label: str) -> bool:
    """Such a label tells nothing of a subject, however few have it."""
    return label_key(label).isdigit() or means_event(label) or means_no_event(label)
