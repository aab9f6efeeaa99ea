"""Write a model to share, with its equation and an offline calculator if it is a regression."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a results folder")
    parser.add_argument("--model", metavar="LABEL", help="any model that the study compared (default: the chosen one)")
    parser.add_argument("--times", help="those at which the calculator answers, such as 12,24 (default: the study's)")
    parser.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="the folder to write")


def execute(options: argparse.Namespace) -> None:
    from survtrack.workflows.export import export_model

    times = options.times.split(",") if options.times else None
    exported = export_model(options.folder, options.out, options.model, times)
    files = [f"  {options.out / name}" for name in exported.files]
    print(*exported.notes, f"Wrote model {exported.label}, which holds no subject's row:", *files, sep="\n")
