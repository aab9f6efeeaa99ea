"""Write a study's folds, for use as its `fold_file`."""

import argparse
from pathlib import Path

from survtrack.cli.options import add_study_arguments, study_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE.parquet", type=Path, required=True, help="where to write")
    add_study_arguments(parser)


def execute(options: argparse.Namespace) -> None:
    from survtrack.workflows.stages import write_folds

    write_folds(study_plan(options), options.out)
