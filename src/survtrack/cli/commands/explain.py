"""Write a page on what drives a study's model, or its prediction for one subject."""

import argparse
from pathlib import Path

from survtrack.cli.options import READING_OPTIONS, add_allowances, add_data_options, allowances, given_options
from survtrack.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a results folder")
    parser.add_argument("new", metavar="TABLE", nargs="?", help="new subjects, if --subject is not one of the study's")
    parser.add_argument("--model", metavar="NAME", help="one of the study's models (default: the one it chose)")
    parser.add_argument("--subject", metavar="ID", help="explain this subject's prediction")
    parser.add_argument(
        "--given", metavar="T", type=float, help="the subject is still event-free at T, in the study's unit"
    )
    parser.add_argument("--times", metavar="T1,T2", help="the times of the subject's chances, in the study's unit")
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="default: in the folder's explanations/")
    add_data_options(parser, only=("table", *READING_OPTIONS))
    add_allowances(parser)


def execute(options: argparse.Namespace) -> None:
    from survtrack.study.design.loading import load_config
    from survtrack.workflows.explain import Explainer

    if (options.given is not None or options.times) and options.subject is None:
        raise InputError("--given and --times are for one subject's page. Say which with --subject.")
    given = given_options(options)
    new = None
    if options.new:
        if options.subject is None:
            raise InputError(f"Say which subject of {options.new} to explain, with --subject.")
        # Every data option but --data then describes the new table.
        reading = {key: given.pop(key) for key in given.keys() - {"data.table"}}
        new = load_config({"data": {"table": options.new}}, reading).data
    explainer = Explainer.open(options.folder, options.model, given)
    if options.subject is None:
        print(f"Wrote {explainer.write_model_page(options.out)}.")
    else:
        times = options.times.split(",") if options.times else None
        page = explainer.write_subject_page(
            options.subject, new, allowances(options), options.out, options.given, times
        )
        print(*page.notes, f"Risk grade: {page.grade}.", f"Wrote {page.path}.", sep="\n")
