"""Command-line options, made from the config's fields."""

import argparse
import shlex
from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, Any, get_origin

from survtrack.cohort.config import DataConfig
from survtrack.cohort.omics.options import BY_BLOCK, typed_by_block
from survtrack.compose.gate.allowances import Allowances
from survtrack.core.errors import InputError
from survtrack.core.settings import Settings
from survtrack.study.design.config import StudyConfig

if TYPE_CHECKING:
    from survtrack.study.design.plan import Plan

_PREFIX = "config:"
# The data options that apply to a table of subjects with no outcome.
READING_OPTIONS = (
    "omics", "id", "time_unit", "source", "where", "encoding", "sep", "sheet", "decimal", "date_order", "missing",
    "sample_types", "symbols", "history", "visit_time",
)  # fmt: skip


class StoreOnce(argparse.Action):
    """argparse's own would let a second value replace the first without a word."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("_given", set())
        if option_string and self.dest in given:
            raise InputError(f"{option_string} is given twice, and takes one value. Keep one.")
        given.add(self.dest)
        setattr(namespace, self.dest, values)


def add_allowances(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for rows unlike those of training")
    for name, field in Allowances.model_fields.items():
        group.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=field.description)


def allowances(options: argparse.Namespace) -> Allowances:
    return Allowances.model_validate({name: vars(options)[name] for name in Allowances.model_fields})


def add_data_options(parser: argparse.ArgumentParser, only: Container[str] = DataConfig.model_fields) -> None:
    _add_fields(parser.add_argument_group("data options"), DataConfig, "data.", only)


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help="a YAML file, a shipped study's name, or a table")
    parser.add_argument("overrides", metavar="KEY=VALUE", nargs="*", help="any config key, such as taus=[12,24]")
    parser.add_argument("--set", default="", metavar="TEXT", help="more overrides, as one quoted text")
    add_data_options(parser)
    _add_fields(parser.add_argument_group("study options"), StudyConfig, "", StudyConfig.model_fields)


def given_options(options: argparse.Namespace) -> dict[str, Any]:
    """The options that the user typed, under their dotted config keys."""
    given = {key.removeprefix(_PREFIX): value for key, value in vars(options).items() if key.startswith(_PREFIX)}
    for name in BY_BLOCK:
        given |= typed_by_block(name, given.pop(f"data.{name}", []))
    _refuse_repeats(given, _overrides(options))
    # Lists given twice add up, as filters do.
    lists = {key: ",".join(value) for key, value in given.items() if isinstance(value, list) and key != "data.where"}
    return given | lists


def data_config(options: argparse.Namespace) -> DataConfig:
    """For a command whose positional `table` is the data."""
    from survtrack.study.design.loading import load_config

    return load_config({"data": {"table": options.table}}, given_options(options)).data


def study_config(options: argparse.Namespace) -> StudyConfig:
    from survtrack.study.design.loading import load_config

    return load_config(options.study, _overrides(options) | given_options(options))


def study_plan(options: argparse.Namespace) -> Plan:
    config = study_config(options)
    if config.cohorts:
        raise InputError("This command takes one cohort. Give it a cohort's own cohorts/NAME/study.yaml, or its table.")

    from survtrack.study.design.plan import make_plan

    return make_plan(config)


def _overrides(options: argparse.Namespace) -> dict[str, Any]:
    from survtrack.study.design.loading import parse_overrides

    return parse_overrides([*options.overrides, *shlex.split(vars(options).get("set", ""))])


def _refuse_repeats(given: Container[str], overrides: Mapping[str, Any]) -> None:
    """One value would replace the other without a word."""
    seen = set()
    for key in _dotted_keys(overrides):
        if key in given:
            raise InputError(f"{key} is given twice, as {_flag(key.rpartition('.')[2])} and as an override. Keep one.")
        if key in seen:
            raise InputError(f"{key} is given twice, and takes one value. Keep one.")
        seen.add(key)


def _dotted_keys(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _dotted_keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


def _flag(name: str) -> str:
    return "--data" if name == "table" else f"--{name.replace('_', '-')}"


def _add_fields(group: Any, block: type[Settings], prefix: str, only: Container[str]) -> None:
    for name, field in block.model_fields.items():
        if field.description and name in only:
            flag = _flag(name)
            kind = {"action": "store_true"} if field.annotation is bool else {"metavar": name.upper()}
            kind |= {"action": "append"} if get_origin(field.annotation) is list or name in BY_BLOCK else {}
            group.add_argument(
                flag, dest=f"{_PREFIX}{prefix}{name}", default=argparse.SUPPRESS, help=field.description, **kind
            )
