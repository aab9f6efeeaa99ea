"""Write each fold's pseudo-values of RMST or time lost, for use as a study's `pseudo_values`."""

import argparse
from pathlib import Path

from survtrack.cli.options import add_study_arguments, study_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where to write")
    add_study_arguments(parser)


def execute(options: argparse.Namespace) -> None:
    from survtrack.workflows.stages import write_pseudo_values

    write_pseudo_values(study_plan(options), options.out)
