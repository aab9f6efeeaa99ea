"""Make the working directory a project that git, DVC and MLflow track."""

import argparse

from survtrack.cli.options import add_data_options, given_options
from survtrack.cohort.config import DataConfig

_NEXT = """
Next
  dvc repro                                    run the study in params.yaml
  git add . && git commit -m "First study"     no patient's row goes into git
  survtrack compare HEAD results               after a change, and another dvc repro"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="a table, or a bundled cohort's name")
    parser.add_argument("overrides", metavar="KEY=VALUE", nargs="*", help="any config key, such as models=cox,rsf")
    add_data_options(parser, only=DataConfig.model_fields.keys() - {"table"})


def execute(options: argparse.Namespace) -> None:
    from survtrack.study.design.loading import parse_overrides
    from survtrack.workflows.project.creation import create_project

    notes = create_project(options.table, parse_overrides(options.overrides) | given_options(options))
    print(*notes, _NEXT, sep="\n")
