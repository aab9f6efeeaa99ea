"""Writes the reference pages, from the code, into docs/reference."""

import argparse
import inspect
import json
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
        yield f"```text\n{parser.format_help()}```"


def config_keys() -> Iterator[str]:
    yield "# Config keys"
    yield "Give a key in a study file, or on the command line as `KEY=VALUE`. Capitals stand for a name of your own."
    keys = _keys(StudyConfig, "")
    rows = [(f"`{key}`", _default(field), field.description or field.title or "") for key, field in keys]
    yield _table(["Key", "Default", "Meaning"], rows)


def analyses() -> Iterator[str]:
    yield "# Analyses"
    yield "Ask for one with `analyses.NAME=true`, or by setting an option, as in `analyses.NAME.OPTION=VALUE`."
    for name, analysis in ANALYSES.items():
        yield f"## {name}"
        yield inspect.cleandoc(analysis.__doc__ or inspect.getmodule(analysis).__doc__)
        if options := [(f"`{key}`", _default(field)) for key, field in _keys(analysis, "")]:
            yield _table(["Option", "Default"], options)


def models() -> Iterator[str]:
    yield "# Models and selectors"
    yield "Fix a parameter under `settings.LABEL.params`, or search it under `settings.LABEL.search`."
    steps = {name: model_class(name) for name in MODELS} | {name: selector_class(name) for name in SELECTORS}
    for name, step in steps.items():
        yield f"## {name}"
        yield inspect.getdoc(step)
        searched = {key: f"`{values}`" for key, values in step.search_space.items()}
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


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    is_empty = value is None or isinstance(value, BaseModel) or value in ([], {})
    return "" if is_empty else f"`{json.dumps(to_jsonable_python(value))}`"


def _table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    folder = Path(__file__).with_name("reference")
    folder.mkdir(exist_ok=True)
    for page in (commands, config_keys, analyses, models, python_api):
        (folder / f"{page.__name__.replace('_', '-')}.md").write_text("\n\n".join(page()) + "\n")
