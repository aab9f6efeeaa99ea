"""Write a finished study's report again, and its mean scores as JSON."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a results folder")
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="default: report.html in the folder")
    parser.add_argument("--metrics", metavar="FILE.json", type=Path, help="also write mean scores, for DVC")


def execute(options: argparse.Namespace) -> None:
    from survtrack.report.page import write_report
    from survtrack.study.results import load_results
    from survtrack.workflows.stages import write_metrics

    result = load_results(options.folder)
    write_report(result, options.out or result.folder / "report.html")
    if options.metrics:
        write_metrics(result, options.metrics)
