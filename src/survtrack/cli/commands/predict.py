"""Predict risk and survival for new subjects with a study's saved model."""

import argparse
import sys
from pathlib import Path

from survtrack.cli.options import READING_OPTIONS, add_allowances, add_data_options, allowances, data_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a results folder")
    parser.add_argument("table", metavar="TABLE", help="the subjects, with the columns used in training")
    parser.add_argument("--times", required=True, help="such as 12,24; in the study's unit unless --time-unit says")
    parser.add_argument(
        "--given",
        metavar="T",
        type=float,
        help="subjects are still event-free at T, and visits up to T are used; --times still count from zero",
    )
    parser.add_argument("--model", metavar="LABEL", help="any model that the study compared (default: the chosen one)")
    parser.add_argument("--intervals", action="store_true", help="add a regression model's 95%% confidence limits")
    parser.add_argument("--median", action="store_true", help="add each subject's median event-free time")
    parser.add_argument("--out", metavar="FILE.csv", type=Path, required=True, help="where to write")
    add_data_options(parser, only=READING_OPTIONS)
    add_allowances(parser)


def execute(options: argparse.Namespace) -> int:
    from survtrack.study.results.compared_models import model_folder
    from survtrack.study.results.further_columns import FurtherColumns
    from survtrack.workflows.predict import write_predictions

    times = options.times.split(",")
    data = data_config(options)
    folder = model_folder(options.folder, options.model)
    further = FurtherColumns(options.intervals, options.median)
    predicted = write_predictions(folder, data, times, allowances(options), options.out, options.given, further=further)
    count = (predicted.table["problem"] == "").sum()
    print(*predicted.notes, f"Wrote {count:,} predictions to {options.out}.", sep="\n")
    rows = len(predicted.table)
    if 2 * count < rows:
        print(f"survtrack: {rows - count:,} of {rows:,} rows got no prediction.", file=sys.stderr)
        return 1
    return 0
