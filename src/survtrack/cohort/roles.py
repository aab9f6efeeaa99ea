"""Which columns are the id, the group and the outcome."""

from typing import Any

from survtrack.cohort.config import DataConfig
from survtrack.cohort.outcomes.events import values_in_use
from survtrack.cohort.recipe import Recipe
from survtrack.cohort.sources.deaths import source_deaths
from survtrack.cohort.sources.known import SOURCES
from survtrack.cohort.sources.source import Source
from survtrack.cohort.suggestions import suggested_options
from survtrack.core.errors import InputError, listed
from survtrack.files.bundled import BUNDLED
from survtrack.files.names import name_key
from survtrack.files.reading import is_bundled
from survtrack.files.table import Table

_OWN_ROLES = ("time", "event", "left", "right", "last_seen", "onset")
_COMPETING_ROLES = ("competing_time", "competing_event")
_OUTCOME_ROLES = (*_OWN_ROLES, *_COMPETING_ROLES, "start", "entry")
_USUAL_IDS = ("id", "sample_id", "patient_id", "subject_id", "participant_id", "usubjid")


class NoOutcomeError(InputError):
    """Nothing says which columns hold the outcome."""


def possible_ids(config: DataConfig) -> list[str]:
    """The columns to keep as typed, before the header is known."""
    known = [name for source in SOURCES.values() for name in (*source.ids, *source.samples)]
    return [*filter(None, (config.id, config.group)), *_USUAL_IDS, *known]


def settle_id(table: Table[DataConfig], source: Source | None) -> None:
    wanted = table.config.id or table.names.first([*(source.ids if source else ()), *_USUAL_IDS])
    _update(table, {"id": wanted and _column(table, wanted)})


def settle_outcome(table: Table[DataConfig], source: Source | None, trained: Recipe | None) -> str | None:
    """Completes `table.config` with the columns' own names. Returns the unit of the file's times, if it is known."""
    if source and source.stages and not table.config.left:
        _update(table, {"visits": True})
    config = table.config
    found = _source_outcome(table, source, trained) if source else {}
    bundled = BUNDLED[table.source] if is_bundled(table.source) else None
    unit = bundled.time_unit if bundled else found.pop("time_unit", None)
    is_event_chosen = config.event_value is not None or (trained and trained.event == "event" and trained.event_value)
    if bundled and not is_event_chosen and config.event in (None, "event"):
        _update(table, {"event_value": bundled.event_value})
    if not (config.time or config.left or found):
        usual = (("time",) if config.event else ("time", "event"), ("left", "right"))
        pairs = [pair for pair in usual if all(map(table.names.find, pair))]
        if len(pairs) != 1 or (config.visits and "left" in pairs[0]):
            raise NoOutcomeError(_no_outcome(table, source))
        found = {name: name for name in pairs[0]}
    _update(table, {key: value for key, value in found.items() if not getattr(config, key)})
    # The user's own list of values for no event stands alone, and a model of one event is scored on one.
    if source and (trained.causes if trained else not config.censored):
        _update(table, source_deaths(table, source))
    given = {role: getattr(table.config, role) for role in (*_OUTCOME_ROLES, "group", "weight")}
    _update(table, {role: _column(table, name) for role, name in given.items() if name})
    _refuse_shared_columns(table.config)
    return unit


def settle_as_trained(table: Table[DataConfig], trained: Recipe) -> None:
    """A column named as the training's entry, weight or outcome means what it did there, unless told otherwise."""
    config = table.config
    if not config.entry and trained.entry and (entry := table.names.find(trained.entry)):
        table.note(f"Column {entry!r} is the delayed entry, as it was in training.")
        _update(table, {"entry": entry})
    if not config.weight and trained.weight:
        _update(table, {"weight": table.names.find(trained.weight)})
    if trained.causes and not config.competing_columns:
        _update(table, _trained_competing_columns(table, trained))
        _refuse_shared_columns(table.config)
    if config.left and not config.event and trained.event and trained.competing_time:
        _update(table, {"event": table.names.find(trained.event)})
    if not trained.event or table.names.find(trained.event) != table.config.event:
        return
    if config.event_value is None:
        _update(table, {"event_value": trained.event_value and values_in_use(table, trained.event_value)})
    # Another event value means another coding.
    if not config.censored and config.event_value in (None, trained.event_value):
        _update(table, {"censored": trained.censored})


def _trained_competing_columns(table: Table[DataConfig], trained: Recipe) -> dict[str, Any]:
    """All of them, or none."""
    wanted = {role: name for role in _COMPETING_ROLES if (name := getattr(trained, role))}
    found = {role: table.names.find(name) for role, name in wanted.items()}
    return found if all(found.values()) else {}


def _refuse_shared_columns(config: DataConfig) -> None:
    """Only the competing event's time may have a second role, as where one column ends all follow-up."""
    names = [name for role in (*_OWN_ROLES, "competing_event") if (name := getattr(config, role))]
    is_flag_and_time = config.competing_time and config.competing_time in (config.event, config.competing_event)
    if len(set(names)) < len(names) or is_flag_and_time:
        raise InputError(f"One column is given twice among {listed(config.outcome_columns)}. Check the options.")


def _source_outcome(table: Table[DataConfig], source: Source, trained: Recipe | None) -> dict[str, Any]:
    """The source's first outcome that the file has and that agrees with the columns the user named.

    The one that a model was `trained` on comes before the rest.
    """
    config = table.config
    trained_event = name_key(trained.event or "") if trained else None
    outcomes = sorted(source.outcomes, key=lambda outcome: name_key(outcome["event"]) != trained_event)
    for outcome in () if config.left else outcomes:
        columns = {role: table.names.find(name) for role, name in outcome.items() if role in _OUTCOME_ROLES}
        named = {role: table.names.find(name) for role in ("time", "event") if (name := getattr(config, role))}
        if all(columns.values()) and named.items() <= columns.items():
            # A model of one event says for itself which values mean none.
            return outcome | columns | ({"censored": []} if trained and not trained.causes else {})
    return {}


def _no_outcome(table: Table[DataConfig], source: Source | None) -> str:
    options = suggested_options(table)
    lacks = f"It lacks the outcome columns of its source ({source.title}). " if source else ""
    has = f"It has: {listed(table.frame.columns, 30)}."
    hint = " Name the separator with --sep." if table.frame.shape[1] == 1 else ""
    return (
        f"Say which columns of {table.source} hold the outcome, with --time and --event or with --left and --right. "
        f"{lacks}{f'Perhaps: {options[0]}' if options else has}{hint}"
    )


def _column(table: Table[DataConfig], wanted: str) -> str:
    name = table.names.require(wanted)
    if f"{name} (2)" in table.frame:
        raise InputError(f"{table.source} has two columns called {name!r}. Rename or remove one.")
    return name


def _update(table: Table[DataConfig], values: dict[str, Any]) -> None:
    table.config = table.config.model_copy(update=values)
