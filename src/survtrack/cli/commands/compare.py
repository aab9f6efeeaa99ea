"""Say what differs between two results, and whether the new one is worse."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from survtrack.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a results folder, a git revision, or a JSON file of mean scores")
    parser.add_argument("new", metavar="NEW", type=Path, help="a results folder")
    parser.add_argument("--fail-if-worse", action="store_true", help="exit 1 if a score is worse, or cannot be judged")
    parser.add_argument("--metric", default="", metavar="A,B", help="the scores to judge, or all (default: the lead)")
    parser.add_argument("--model", default="", metavar="A,B", help="the models to judge (default: all)")
    parser.add_argument(
        "--margin", type=float, default=0.001, metavar="SHARE", help="ignore moves below this share (default: 0.001)"
    )


def execute(options: argparse.Namespace) -> int:
    from survtrack.metrics.scorer import METRICS
    from survtrack.study.changes.scores import BETTER, WORSE, Criteria
    from survtrack.workflows.compare import compare

    if not 0 <= options.margin < 1:
        raise InputError("--margin is a share of the old score. Give one from 0 to below 1, such as 0.01 for 1%.")
    metrics, models = (
        [name.strip() for name in text.split(",") if name.strip()] for text in (options.metric, options.model)
    )
    criteria = Criteria(list(METRICS) if metrics == ["all"] else metrics, models, options.margin)
    changes = compare(options.old, options.new, criteria)
    for heading, lines in changes.facts.items():
        print(f"{heading:<10}", "\n           ".join(lines or ["the same"]))
    moves = changes.moves
    print("\nScores, new minus old:", *moves.notes, sep="\n  ", end="\n\n")
    _print_scores(moves.table)
    obstacles = moves.obstacles or ([] if moves.table["is_judged"].any() else ["no score is in both results"])
    for verdict in (BETTER, WORSE):
        for row in moves.table[moves.table["verdict"] == verdict].itertuples():
            print(f"{verdict.capitalize()}: {row.model}, by {row.metric}{f', on {row.cohort}' if row.cohort else ''}.")
    for obstacle in obstacles:
        print(f"Not judged: {obstacle}.")
    if not obstacles and not (moves.table["verdict"] == WORSE).any():
        print("Nothing is clearly worse.")
        return 0
    if options.fail_if_worse:
        print("survtrack: the new results are worse, or could not be judged.", file=sys.stderr)
    return int(options.fail_if_worse)


def _print_scores(moves: pd.DataFrame) -> None:
    """Every score of a model that moved. The others are only named."""
    import pandas as pd

    from survtrack.report.wording import interval, number, p_value

    has_moved = moves.groupby("model")["difference"].transform("any").astype(bool)
    rows = moves[has_moved]
    columns = {
        "Cohort": rows["cohort"],
        "Model": rows["model"],
        "Score": rows["metric"],
        "Old": rows["old"].map(number),
        "New": rows["new"].map(number),
        "Change": rows["difference"].map(number),
        "95% interval": [interval(low, high) for low, high in zip(rows["low"], rows["high"], strict=True)],
        "Holm p": rows["holm_p"].map(p_value),
        "": rows["verdict"],
    }
    if len(rows):
        table = pd.DataFrame(columns)
        print(table.loc[:, ~table.isin(["", "-"]).all()].to_string(index=False), end="\n\n")
    if same := moves.loc[~has_moved, "model"].unique().tolist():
        print(f"The same scores: {', '.join(same)}.")
