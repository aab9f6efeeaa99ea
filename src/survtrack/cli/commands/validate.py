"""Score a study's frozen model on another cohort."""

import argparse
from pathlib import Path
from typing import get_args

from survtrack.cli.options import add_allowances, add_data_options, allowances, given_options
from survtrack.cohort.config import DataConfig
from survtrack.core.errors import InputError
from survtrack.core.times.units import TimeUnit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="a results folder, or a model's, as DIR/models/signature"
    )
    parser.add_argument("table", metavar="TABLE", help="the other cohort, with its outcomes")
    parser.add_argument("overrides", metavar="KEY=VALUE", nargs="*", help="horizon, seed or a tracking key")
    parser.add_argument("--out", metavar="DIR2", type=Path, required=True, help="the folder to write")
    parser.add_argument("--model", metavar="LABEL", help="any model that the study compared (default: the chosen one)")
    parser.add_argument(
        "--recalibrate", action="store_true", help="also save the model with a baseline and slope fitted to this cohort"
    )
    add_allowances(parser)
    parser.add_argument("--training-unit", choices=get_args(TimeUnit), help="if the study was run without --time-unit")
    add_data_options(parser, only=set(DataConfig.model_fields) - {"table", "split_by", "test_where"})


def execute(options: argparse.Namespace) -> None:
    from survtrack.study.design.loading import load_config, parse_overrides

    overrides = parse_overrides(options.overrides)
    for key in overrides:
        if key.partition(".")[0] not in ("horizon", "seed", "tracking", "data"):
            raise InputError(f"{key} has no meaning for a frozen model. Set only horizon, seed, data or tracking.")
    config = load_config({"data": {"table": options.table}}, overrides | given_options(options))

    from survtrack.report.validation_page import cohort_line, score_lines
    from survtrack.report.validation_verdict import verdict
    from survtrack.study.results.compared_models import model_folder
    from survtrack.workflows.validate import validate

    folder = model_folder(options.folder, options.model) if options.model else options.folder
    found = validate(folder, config, options.out, allowances(options), options.training_unit, options.recalibrate)
    print(*found.notes, f"\n{found.name}: {cohort_line(found)}\n", sep="\n")
    print(score_lines(found).set_index("Score").rename_axis(None).to_string(), end="\n\n")
    headline, findings = verdict(found)
    print(headline, *(f"- {finding}" for finding in findings), sep="\n")
    print(f"\nReport   {options.out / 'report.html'}")
    if options.recalibrate:
        print(f"Model    {options.out / 'model'}")
