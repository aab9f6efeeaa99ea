"""Write the bundled cohorts as CSV files."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("data"), help="default: %(default)s")


def execute(options: argparse.Namespace) -> None:
    from survtrack.workflows.stages import write_bundled_cohorts

    write_bundled_cohorts(options.out)
    print(f"Wrote the bundled cohorts to {options.out}.")
