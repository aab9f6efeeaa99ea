"""Keeps what holds patients' rows out of the user's git repository, present or future."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from survtrack.core.errors import InputError

_REMARK = "# Written by survtrack, whose files can hold patients' rows.\n"


def git_output(*arguments: str, within: Path | None = None) -> str | None:
    """None outside a repository, or without git."""
    try:
        done = subprocess.run(["git", *arguments], cwd=within, capture_output=True, text=True, check=True)
    except OSError, subprocess.CalledProcessError:
        return None
    return done.stdout.rstrip("\n")


def refuse_repository(folder: Path) -> None:
    """To ignore the top folder of a repository would hide all of the user's work."""
    if (folder / ".git").exists():
        raise InputError(
            f"{folder.resolve()} is a git repository, and survtrack has git ignore the whole folder that it writes in. "
            f"Give an --out of its own, such as {folder / 'results'}."
        )


def ignore_folder(folder: Path) -> None:
    """The rule lies within the folder, so that it holds wherever the folder is moved."""
    refuse_repository(folder)
    folder.mkdir(parents=True, exist_ok=True)
    add_rules(folder / ".gitignore", ["*"])


def ignore_file(path: Path) -> None:
    """With its companions, such as a lock. In a repository no tracked file changes, so the commit stays clean."""
    folder = path.parent
    prefix = git_output("rev-parse", "--show-prefix", within=folder)
    exclusions = git_output("rev-parse", "--git-path", "info/exclude", within=folder)
    name = as_rule((prefix or "") + path.name)
    companions = (".opening", ".writing", ".lock", ".part", "-journal", "-wal", "-shm")
    add_rules(folder / (exclusions or ".gitignore"), [name, *(name + ending for ending in companions)])


def as_rule(path: str) -> str:
    """One that matches this path alone."""
    return "/" + re.sub(r"([][*?\\ ])", r"\\\1", path)


def add_rules(path: Path, rules: Sequence[str]) -> None:
    present = path.read_text("utf-8", "replace") if path.is_file() else ""
    lacking = [rule for rule in rules if rule not in present.splitlines()]
    if lacking:
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(("\n" if present else "") + _REMARK + "".join(f"{rule}\n" for rule in lacking))
