"""Options that may be given for each block, as in `--omics rna=FILE`. `--help` loads this, so it is light."""

import os
import re
from typing import Any

from survtrack.core.blocks import CLINICAL, UNNAMED
from survtrack.core.errors import InputError, listed, suggestion

BY_BLOCK = ("omics", "omics_missing", "symbols", "shared_with")
_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,39}"


def typed_by_block(option: str, typed: list[str]) -> dict[str, str]:
    """What was typed for an option, under its config keys: `data.omics`, or `data.omics.rna` and so on."""
    flag = f"--{option.replace('_', '-')}"
    values: dict[str, str] = {}
    for text in typed:
        named = re.fullmatch(rf"({_NAME})=(.*)", text)
        # A file may be in a folder such as batch=1. Unlike Path.is_file, this takes text too long to be a name.
        if named and os.path.isfile(text):  # noqa: PTH113
            named = None
        key, value = (f"data.{option}.{named[1]}", named[2]) if named else (f"data.{option}", text)
        if not value:
            raise InputError(f"{flag} {text} has no value. Give one straight after the = sign.")
        if key in values and option != "shared_with":
            raise InputError(f"{flag} is given twice for one block. Give each its own name, as in {flag} rna={value}.")
        values[key] = f"{values[key]},{value}" if key in values else value
    if len(values) > 1 and f"data.{option}" in values:
        raise InputError(f"{flag} is given both with a block's name and without. Name the block each time.")
    return values


def check_blocks(settings: dict[str, Any]) -> None:
    """`settings` are the options `BY_BLOCK`. One that is a mapping may name only the blocks that `omics` has."""
    names = list(settings["omics"]) if isinstance(settings["omics"], dict) else []
    for name in names:
        if not re.fullmatch(_NAME, name) or name in (CLINICAL, UNNAMED):
            raise ValueError(
                f"a block cannot be called {name!r}. Start with a letter, go on with letters, digits, - or _, and "
                f"avoid {CLINICAL!r} and {UNNAMED!r}."
            )
    for option, value in settings.items():
        for name in value.keys() - set(names) if isinstance(value, dict) else ():
            remedy = suggestion(name, names) if names else f"Give it as --omics {name}=FILE."
            raise ValueError(f"{option} names {name!r}, which is no block. {remedy}")
        if option in ("symbols", "shared_with") and value and not isinstance(value, dict) and len(names) > 1:
            raise ValueError(f"say which block `{option}` is for, as in --{option.replace('_', '-')} {names[0]}=FILE.")


def gaps_as_trained(omics: Any, given: Any, trained: Any) -> Any:
    """What a gap means in new matrices: what it did in training, unless the user says otherwise.

    Training noted a meaning for each of its blocks, so this is also where blocks that the model lacks are refused.
    """
    if not (omics and trained):
        return given or trained
    if not isinstance(trained, dict):
        if isinstance(omics, dict):
            raise InputError("The model was trained on one matrix with no name. Give it as --omics FILE.")
        return given or trained
    if not isinstance(omics, dict):
        each = " ".join(f"--omics {name}=FILE" for name in trained)
        raise InputError(f"The model was trained on the blocks {listed(trained)}. Name each, as in {each}.")
    for name in omics.keys() - trained.keys():
        raise InputError(f"The model has no block {name!r}. {suggestion(name, list(trained))}")
    return trained | given if isinstance(given, dict) else given or trained
