"""Write a finished study's scores as DVC's metrics and plots."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a results folder")
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("metrics"), help="default: %(default)s")


def execute(options: argparse.Namespace) -> None:
    from survtrack.workflows.project.metrics import write_metrics

    write_metrics(options.folder, options.out)
    print(f"Wrote the scores to {options.out}.")
