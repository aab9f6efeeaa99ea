"""Start the MLflow UI and the Optuna dashboard on 127.0.0.1."""

import argparse
import functools

from survtrack.study.design.config import TrackingConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mlflow-port", type=int, default=5000, metavar="PORT", help="default: %(default)s")
    parser.add_argument("--optuna-port", type=int, default=8080, metavar="PORT", help="default: %(default)s")
    parser.add_argument("--uri", help="the tracking URI (default: MLFLOW_TRACKING_URI, or mlflow.db here)")
    parser.add_argument("--journal", default="optuna.journal", metavar="FILE", help="default: %(default)s")


def execute(options: argparse.Namespace) -> None:
    from survtrack.workflows.ui import serve

    config = TrackingConfig(uri=options.uri, journal=options.journal)
    serve(config, options.mlflow_port, options.optuna_port, functools.partial(print, flush=True))
