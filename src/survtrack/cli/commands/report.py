"""Write a finished study's report again, and its mean scores as JSON."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a results folder")
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="default: report.html in the folder")
    parser.add_argument("--metrics", metavar="FILE.json", type=Path, help="also write mean scores, for DVC")


def execute(options: argparse.Namespace) -> None:
    from survtrack.study.results.reading import load_results
    from survtrack.workflows.report import redraw_report

    redraw_report(load_results(options.folder), options.out, options.metrics)
