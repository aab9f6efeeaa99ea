"""Writes the reference pages, from the code, into docs/reference, and copies the benchmarks' pages there."""

import argparse
import inspect
import json
import re
import shutil
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

import survtrack
from survtrack.analyses.contents import ANALYSES
from survtrack.cli.main import command_parsers
from survtrack.compose.catalog import MODELS, SELECTORS, model_class, selector_class
from survtrack.study.design.config import StudyConfig


def commands() -> Iterator[str]:
    yield "# Commands"
    for name, parser in command_parsers(argparse.ArgumentParser(prog="survtrack", color=False)).items():
        yield f"## {name}"
        text = parser.format_help()
        if name != "run":
            text = re.sub(r"^(data|study) options:\n(?:  .*\n)+", r"\1 options: as for run\n", text, flags=re.MULTILINE)
        yield f"```text\n{text}```"


def config_keys() -> Iterator[str]:
    yield "# Config keys"
    yield "Give a key in a study file, or on the command line as `KEY=VALUE`. `NAME` is a label of your own."
    yield "Each of the `cohorts` takes the same keys as `data`. Those keys are also [options](commands.md#run)."
    keys = [(key, field) for key, field in _keys(StudyConfig, "") if not key.startswith("cohorts.")]
    rows = [_described(key, field) for key, field in keys]
    yield _table(["Key", "Default", "Meaning"], rows)


def analyses() -> Iterator[str]:
    yield "# Analyses"
    yield "Ask for one with `analyses.NAME=true`, or by setting an option, as in `analyses.NAME.OPTION=VALUE`."
    for name, analysis in ANALYSES.items():
        yield f"## {name}"
        yield inspect.getdoc(analysis)
        if options := [_described(key, field) for key, field in _keys(analysis, "")]:
            yield _table(["Option", "Default", "Meaning"], options)


def models() -> Iterator[str]:
    yield "# Models and selectors"
    yield "All take right-censored outcomes and competing risks. This table says what else each takes."
    steps = {name: model_class(name) for name in MODELS} | {name: selector_class(name) for name in SELECTORS}
    outcomes = []
    for name, step in steps.items():
        takes = (step.takes_intervals, step.takes_entry, step.takes_illness_death)
        outcomes.append([f"[`{name}`](#{name})", *("Yes" if is_taken else "" for is_taken in takes)])
    yield _table(["Name", "Interval censoring", "Delayed entry", "Illness and death"], outcomes)
    yield "Fix a parameter under `settings.LABEL.params`, or search it under `settings.LABEL.search`."
    yield "[How the models work](../model-methods.md) explains them."
    for name, step in steps.items():
        yield f"## {name}"
        yield inspect.getdoc(step)
        searched = {key: _searched(values) for key, values in step.search_space.items()}
        defaults = step().get_params(deep=False)
        rows = [(f"`{key}`", f"`{value!r}`", searched.get(key, "")) for key, value in defaults.items()]
        yield _table(["Parameter", "Default", "Searched over"], rows)


def python_api() -> Iterator[str]:
    yield "# Python API"
    yield inspect.getdoc(survtrack).partition("\n\n")[2]
    for name in survtrack.__all__:
        is_class = inspect.isclass(getattr(survtrack, name))
        directive = f"autoclass:: survtrack.{name}\n   :members:" if is_class else f"autofunction:: survtrack.{name}"
        yield f"```{{eval-rst}}\n.. {directive}\n```"


def _keys(block: type[BaseModel], prefix: str) -> Iterator[tuple[str, FieldInfo]]:
    for name, field in block.model_fields.items():
        yield prefix + name, field
        kinds = typing.get_args(field.annotation) or (field.annotation,)
        place = ".NAME." if typing.get_origin(field.annotation) is dict else "."
        for kind in kinds:
            if inspect.isclass(kind) and issubclass(kind, BaseModel):
                yield from _keys(kind, prefix + name + place)


def _described(key: str, field: FieldInfo) -> tuple[str, str, str]:
    return f"`{key}`", _default(field), field.description or field.title or ""


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    is_empty = value is None or isinstance(value, BaseModel) or value in ([], {})
    return "" if is_empty else f"`{json.dumps(to_jsonable_python(value))}`"


def _searched(values: object) -> str:
    if isinstance(values, survtrack.Range):
        return f"{values.low:g} to {values.high:g}" + (", on a log scale" if values.log else "")
    return f"`{values}`"


def _table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    folder = Path(__file__).with_name("reference")
    (folder / "benchmarks").mkdir(parents=True, exist_ok=True)
    for measured in Path(__file__).parents[1].glob("benchmarks/*.md"):
        shutil.copy2(measured, folder / "benchmarks")
    for page in (commands, config_keys, analyses, models, python_api):
        (folder / f"{page.__name__.replace('_', '-')}.md").write_text("\n\n".join(page()) + "\n")
