"""Prints the tables of benchmarks/costs.md. Each cell is processor seconds / megabytes."""

import argparse
import warnings

from benchmarks.harness import markdown
from benchmarks.sweep import commands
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
}


def columns_in_python(part, only):
    cases = [case for name, case in CASES[part].items() if not only or name in only]
    for case in cases:
        for shape in TINY:
            for _, step in case(shape.cohort()):
                step()
    for shape in SHAPES[part]:
        cohort, column = shape.cohort(), {}
        for case in cases:
            column |= in_fork(case, cohort) or {}
        yield column


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(SHAPES)} (default: all)")
    parser.add_argument("--only", default="", help="catalog names, with commas between")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"A gap is a case that does not apply, or that took over {MOST_SECONDS} s.")
    for part in args.parts or SHAPES:
        shapes, only = SHAPES[part], list(filter(None, args.only.split(",")))
        columns = list(map(commands.costs, shapes) if part == "commands" else columns_in_python(part, only))
        names = dict.fromkeys(name for column in columns for name in column)
        header = [part.capitalize(), *(f"{shape}{', intervals' * shape.at_visits}" for shape in shapes)]
        print(
            "", markdown(header, [[name, *(c.get(name, "") for c in columns)] for name in names]), sep="\n", flush=True
        )


main()
