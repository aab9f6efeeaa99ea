"""Predict risk and survival for new subjects with a study's saved model."""

import argparse
from pathlib import Path

from survtrack.cli.options import add_data_options, data_config
from survtrack.core.errors import InputError

_READING = (
    "omics", "id", "time_unit", "source", "where", "encoding", "sep", "sheet", "decimal", "date_order", "missing",
    "sample_types",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a results folder")
    parser.add_argument("table", metavar="TABLE", help="the subjects, with the columns used in training")
    parser.add_argument("--times", required=True, help="such as 12,24; in the study's unit unless --time-unit says")
    parser.add_argument("--out", metavar="FILE.csv", type=Path, required=True, help="where to write")
    add_data_options(parser, only=_READING)


def execute(options: argparse.Namespace) -> None:
    from survtrack.core.files import write_csv
    from survtrack.study.results import refuse_own_file
    from survtrack.workflows.predict import predict_table

    refuse_own_file(options.out)
    data = data_config(options)
    if options.out.resolve() in [Path(source).resolve() for source in (data.table, data.omics) if source]:
        raise InputError(f"--out would overwrite the input {options.out}. Give another file.")
    predicted = predict_table(options.folder, data, options.times.split(","))
    write_csv(options.out, predicted.table)
    print(*predicted.notes, f"Wrote {len(predicted.table):,} predictions to {options.out}.", sep="\n")
