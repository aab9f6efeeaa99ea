"""Prints the tables of benchmarks/costs.md. Each cell is processor seconds / megabytes."""

import argparse
import warnings
from functools import partial

from benchmarks.harness import markdown
from benchmarks.sweep import commands, features
from benchmarks.sweep.cohorts import AT_VISITS, CLINICAL, OMICS, TINY, tenfold
from benchmarks.sweep.in_python import CASES
from benchmarks.sweep.measuring import MOST_SECONDS, in_fork

_EVERY_KIND = [*CLINICAL, *OMICS, *AT_VISITS[:2]]
SHAPES = {
    "models": _EVERY_KIND,
    "selectors": _EVERY_KIND,
    "explanations": [*CLINICAL, *OMICS],
    "scores": [*tenfold(5000, 6)[:2], *tenfold(5000, 6, at_visits=True)[:2]],
    "readers": [*tenfold(2000, 15), *OMICS],
    "commands": [*CLINICAL, *OMICS],
    "features": [1000, 10_000],
    "feature_commands": [1000, 10_000],
}
_FEW_SUBJECTS = 200


def columns(part, only):
    if part == "commands":
        return map(commands.costs, SHAPES[part])
    if part == "feature_commands":
        return (features.costs(subjects, only) for subjects in SHAPES[part])
    if part == "features":
        cases = [partial(features.in_python, kind) for kind in only or features.KINDS]
        return measured(cases, [_FEW_SUBJECTS], SHAPES[part])
    cases = [case for name, case in CASES[part].items() if not only or name in only]
    return measured(cases, [shape.cohort() for shape in TINY], (shape.cohort() for shape in SHAPES[part]))


def measured(cases, warm_ups, inputs):
    """A column for each input. The warm-ups load the libraries and compile the kernels."""
    for case in cases:
        for given in warm_ups:
            for _, step in case(given):
                step()
    for given in inputs:
        column = {}
        for case in cases:
            column |= in_fork(case, given) or {}
        yield column


def heading(shape):
    return f"{shape:,} subjects" if isinstance(shape, int) else f"{shape}{', intervals' * shape.at_visits}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(SHAPES)} (default: all)")
    parser.add_argument("--only", default="", help="catalog names or kinds of study, with commas between")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"A gap is a case that does not apply, or that took over {MOST_SECONDS} s.")
    for part in args.parts or SHAPES:
        found = list(columns(part, list(filter(None, args.only.split(",")))))
        names = dict.fromkeys(name for column in found for name in column)
        header = [part.replace("_", " ").capitalize(), *map(heading, SHAPES[part])]
        rows = [[name, *(column.get(name, "") for column in found)] for name in names]
        print("", markdown(header, rows), sep="\n", flush=True)


main()
