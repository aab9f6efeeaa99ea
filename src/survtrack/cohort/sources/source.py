"""What there is to say about a source of downloads."""

import re
from dataclasses import dataclass, field
from typing import Any

from survtrack.files.names import Names, words


@dataclass(frozen=True)
class Stages:
    """A visit's diagnosis, read from the first of `columns` that has one. Subjects start at the first stage."""

    columns: tuple[str, ...]
    baseline: str
    at_risk: dict[str, str]
    reached: dict[str, str]
    description: str


@dataclass(frozen=True)
class FollowUp:
    """A second file of the download, with a row for each contact. One of `times` is its column of times."""

    file: str
    times: tuple[str, ...]


@dataclass(frozen=True)
class Deaths:
    """Deaths that compete with the outcome whose event column is one of `events`.

    Each of `options` is a set of data options, and the first whose competing column is there is used. `lacking` is
    the note for a file that has none.
    """

    events: tuple[str, ...]
    options: tuple[dict[str, Any], ...]
    lacking: str = ""


@dataclass(frozen=True)
class Source:
    """Patterns are searched for in a column's name, written as `days_to_death`.

    A header is this source's if it has every column of one of `signatures`. Of `outcomes`, which are data options,
    the first whose columns are there is used. Of a patient's rows, those that match `secondary` are dropped, and
    then the first is kept. `missing_labels` gives, for a column, the pattern of labels that mean no value.
    """

    title: str
    signatures: tuple[tuple[str, ...], ...]
    ids: tuple[str, ...]
    outcomes: tuple[dict[str, Any], ...]
    later: str
    clerical: str = "$^"
    samples: tuple[str, ...] = ()
    secondary: dict[str, str] = field(default_factory=dict)
    missing_codes: dict[str, range] = field(default_factory=dict)
    missing_labels: dict[str, str] = field(default_factory=dict)
    categories: str = "$^"
    fallbacks: dict[str, str] = field(default_factory=dict)
    stages: Stages | None = None
    follow_up: FollowUp | None = None
    deaths: Deaths | None = None

    def recognises(self, names: Names) -> bool:
        return any(all(map(names.find, signature)) for signature in self.signatures)

    def objection(self, column: str) -> str | None:
        """Why a column is no covariate."""
        if re.search(self.later, words(column)):
            return "not known at baseline"
        return "record-keeping" if re.search(self.clerical, words(column)) else None
