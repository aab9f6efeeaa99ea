"""Score a study's frozen model on another cohort."""

import argparse
from pathlib import Path
from typing import get_args

from survtrack.cli.options import add_data_options, given_options
from survtrack.core.errors import InputError
from survtrack.core.units import TimeUnit
from survtrack.data.config import DataConfig

_ALLOWANCES = {
    "standardise": "scale each gene within this cohort, as another platform needs",
    "fill_missing": "treat the model's columns that this cohort lacks as missing",
    "allow_shift": "go on although values lie far from those of training",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="a results folder, or a model's, as DIR/models/signature"
    )
    parser.add_argument("table", metavar="TABLE", help="the other cohort, with its outcomes")
    parser.add_argument("overrides", metavar="KEY=VALUE", nargs="*", help="horizon, seed or a tracking key")
    parser.add_argument("--out", metavar="DIR2", type=Path, required=True, help="the folder to write")
    for name, text in _ALLOWANCES.items():
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)
    parser.add_argument("--training-unit", choices=get_args(TimeUnit), help="if the study was run without --time-unit")
    add_data_options(parser, only=set(DataConfig.model_fields) - {"table"})


def execute(options: argparse.Namespace) -> None:
    from survtrack.study.loading import load_config, parse_overrides

    overrides = parse_overrides(options.overrides)
    for key in overrides:
        if key.partition(".")[0] not in ("horizon", "seed", "tracking", "data"):
            raise InputError(f"{key} has no meaning for a frozen model. Set only horizon, seed, data or tracking.")
    config = load_config({"data": {"table": options.table}}, overrides | given_options(options))

    from survtrack.report.validation_page import cohort_line, headline, score_lines
    from survtrack.workflows.validate import validate

    allowed = {name: getattr(options, name) for name in _ALLOWANCES}
    found = validate(options.folder, config, options.out, options.training_unit, **allowed)
    print(*found.notes, f"\n{found.name}: {cohort_line(found)}\n", sep="\n")
    print(score_lines(found).set_index("Score").rename_axis(None).to_string(), end="\n\n")
    print(f"{headline(found)}\n\nReport   {options.out / 'report.html'}")
