"""Hand a model to others: as files that hold no subject's row, and for a regression as an equation and a calculator."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Floats, as_times
from survtrack.core.errors import InputError
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.core.output.writing import csv_text
from survtrack.models.equation.equation import Equation
from survtrack.report.blocks import Section
from survtrack.report.calculator import calculator_html
from survtrack.report.equation import equation_blocks
from survtrack.study.results.compared_models import model_folder
from survtrack.study.results.origin import RECORDS
from survtrack.study.results.published import baseline_table, equation_table, inputs_table
from survtrack.study.results.saved_model import CARD_FILE, MODEL_FOLDER, PIPELINE_FILE, SavedModel

CALCULATOR = "calculator.html"
_MOST_INPUTS = 100


@dataclass(frozen=True)
class Exported:
    label: str
    files: list[str]
    notes: list[str]


def export_model(folder: Path, out: Path, label: str | None = None, times: ArrayLike | None = None) -> Exported:
    """The equation and the calculator answer at `times`, or else at the study's own."""
    files = OwnedFolder(out)
    _require_own(files)
    saved = SavedModel.load(model_folder(folder, label))
    model = saved.pipeline
    name = saved.card.model
    if model.holds_training_rows():
        raise InputError(_why_private(name, model))
    at = np.unique(saved.own_times(as_times(saved.card.times if times is None else times, "--times"), None))
    contents: dict[str, str | bytes] = {
        f"{MODEL_FOLDER}/{CARD_FILE}": saved.card.model_copy(update={"times": at.tolist()}).model_dump_json(indent=2),
        f"{MODEL_FOLDER}/{PIPELINE_FILE}": saved.shareable_bytes(at),
    }
    notes: list[str] = []
    try:
        equation = model.whole_equation()
    except InputError:
        notes.append(f"{name} is no regression on columns, so it has no equation or calculator.")
    else:
        if saved.visits:
            notes.append("There is no equation or calculator: the model sums up a subject's visits. Use predict.")
        else:
            contents |= _equation_files(name, model, equation, at, notes)
    with files.locked():
        files.require_free(contents)
        files.remove("", keep=contents)
        for file, content in contents.items():
            files.write(file, content, Sharing.ANYWHERE)
    return Exported(name, list(contents), notes)


def _require_own(out: OwnedFolder) -> None:
    """Only an earlier export is written over."""
    is_export = out.has_written(f"{MODEL_FOLDER}/{PIPELINE_FILE}") and not any(map(out.has_written, RECORDS))
    if not is_export:
        out.require_empty()


def _why_private(label: str, model: Pipeline) -> str:
    if model.preparer_.holds_training_rows():
        return (
            f"Model {label!r} is not exported: its forest imputer, or the reference sample by which it normalises "
            "counts, holds subjects' own values. Run a study with the median imputer, and tmm_reference=mean."
        )
    return (
        f"Model {label!r} is not exported: training subjects' values could be read out of it. Give a regression "
        "as --model, such as cox."
    )


def _equation_files(label: str, model: Pipeline, equation: Equation, times: Floats, notes: list[str]) -> dict[str, str]:
    terms = equation_table(label, model, equation)
    baseline = baseline_table(label, model, equation, times)
    inputs = inputs_table(label, model, equation)
    files = {"equation.csv": csv_text(terms), "baseline.csv": csv_text(baseline), "inputs.csv": csv_text(inputs)}
    if not set(model.preparer_.counted_).isdisjoint(equation.columns):
        notes.append("There is no calculator: counts are normalised by a sample's whole matrix. Use predict.")
    elif not 0 < len(equation.columns) <= _MOST_INPUTS:
        notes.append(f"There is no calculator: the model reads {len(equation.columns):,} columns. Use predict.")
    else:
        section = Section("The equation", equation_blocks(terms, baseline, inputs, model.time_unit_))
        files[CALCULATOR] = calculator_html(label, model, equation, times, [section])
    return files
