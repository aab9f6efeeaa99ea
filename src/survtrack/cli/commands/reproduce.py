"""Run a finished study again, and say whether its scores match."""

import argparse
from pathlib import Path

from survtrack.cli.options import add_data_options, given_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="STUDY", help="a results folder, or models:/NAME/VERSION from the registry")
    parser.add_argument("overrides", metavar="KEY=VALUE", nargs="*", help="such as jobs=4, or a file's new place")
    parser.add_argument("--out", metavar="DIR", type=Path, help="keep the new results here")
    add_data_options(parser, only=("table", "omics"))


def execute(options: argparse.Namespace) -> int:
    from survtrack.study.design.loading import parse_overrides
    from survtrack.workflows.reproduce import TOLERANCE, reproduce

    found = reproduce(options.source, parse_overrides(options.overrides) | given_options(options), options.out)
    if found.matches:
        print(f"The scores match: all {found.scores} are within {TOLERANCE:g} of the record, relatively.")
    else:
        print("The scores do not match. The largest relative change in any score:")
        print(*(f"  {model}: {gap:.2g}" for model, gap in found.gaps.items()), sep="\n")
    for change in found.changes:
        print(f"Note: {change}.")
    return 0 if found.matches else 1
