"""The parts of a study that a DVC pipeline runs, and versions, on their own."""

from pathlib import Path

from survtrack.core.errors import InputError, listed
from survtrack.core.output.git import ignore_folder
from survtrack.core.output.writing import csv_text, marked_parquet_bytes, write_whole
from survtrack.files.bundled import BUNDLED, bundled_table
from survtrack.stats.pseudo_values import RMST_PREFIX, TIME_LOST_PREFIX
from survtrack.study.design.folds import fold_table
from survtrack.study.design.plan import Plan, pseudo_value_files
from survtrack.study.results.destinations import FOLDS_MARK, check_out, is_folds


def write_bundled_cohorts(folder: Path) -> None:
    """The same bytes on every machine, so that DVC's hash of them holds."""
    contents = {folder / f"{name}.csv": csv_text(bundled_table(name)).encode() for name in BUNDLED}
    for path in contents:
        check_out(path, lambda present: present.read_bytes() == contents[present])
    for path, content in contents.items():
        write_whole(path, content)


def write_folds(plan: Plan, path: Path) -> None:
    if path.suffix != ".parquet":
        raise InputError(f"Folds are written as Parquet. Give an --out that ends in .parquet, not {path}.")
    check_out(path, is_folds, plan.config.model_dump())
    table = fold_table(plan.cohort, plan.splits)
    write_whole(path, marked_parquet_bytes(table, FOLDS_MARK))


def write_pseudo_values(plan: Plan, folder: Path) -> None:
    """They come with subjects' ids, so git ignores the folder, which therefore must hold nothing of the user's."""
    if others := [entry.name for entry in folder.glob("[!.]*") if not _is_pseudo_values(entry)]:
        raise InputError(f"{folder} already holds {listed(others, 3)}. Give an empty or new --out.")
    ignore_folder(folder)
    for name, content in pseudo_value_files(plan, folder):
        write_whole(folder / name, content)


def _is_pseudo_values(path: Path) -> bool:
    return path.suffix == ".parquet" and path.name.startswith((RMST_PREFIX, TIME_LOST_PREFIX))
