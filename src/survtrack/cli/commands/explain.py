"""Write a page on what drives a study's model, or its prediction for one subject."""

import argparse
from pathlib import Path

from survtrack.cli.options import add_data_options, given_options
from survtrack.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a results folder")
    parser.add_argument("--model", metavar="NAME", help="one of the study's models (default: the one it chose)")
    parser.add_argument("--subject", metavar="ID", help="explain this subject's prediction")
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="default: in the folder's explanations/")
    add_data_options(parser, only=("table", "omics"))


def execute(options: argparse.Namespace) -> None:
    from survtrack.study.results import refuse_own_file
    from survtrack.workflows.explain import Explainer

    if options.out and options.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {options.out} must end in .html.")
    if options.out:
        refuse_own_file(options.out)
    explainer = Explainer.open(options.folder, options.model, given_options(options))
    if options.subject is None:
        print(f"Wrote {explainer.write_model_page(options.out)}.")
    else:
        path, grade = explainer.write_subject_page(options.subject, options.out)
        print(f"Risk grade: {grade}.\nWrote {path}.")
