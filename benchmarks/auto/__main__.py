"""Runs what the folder does not hold yet, and prints tables of benchmarks/accuracy.md. Empty it if a model changes."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.auto import cohorts, tables
from benchmarks.auto.hazards import CURVES
from benchmarks.auto.ledger import Ledger
from benchmarks.auto.simulations import PAPER, RIDGES, errors
from survtrack.compose.catalog import MODELS

# These cohorts have no unlabeled rows, without which a self-trained model is its base model.
RIVALS = ",".join(name for name in MODELS if name not in ("auto", "dfsc", "self_trained"))


def simulations(replications):
    """Each cell has its own share of the replications."""
    cells = [("1", n, p, ["auto", "km"], 1 if n == 400 else 0.3) for n, p in PAPER]
    cells += [("2", 400, p, ["auto", *RIDGES], 0.15) for p in (50, 100, 500)]
    cells += [("noise", 400, p, ["auto", "km"], 0.2) for p in (10, 500)]
    cells += [(name, 400, 100, ["auto", "km", "cox 100", "rsf"], 0.06) for name in CURVES if name != "noise"]
    for replication in range(replications):
        for hazard, n, p, models, share in cells:
            for model in models if replication < round(share * replications) else ():
                yield {"hazard": hazard, "n": n, "p": p, "model": model, "replication": replication}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.auto", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--rivals", default=RIVALS, help="catalog names, with commas between")
    args = parser.parse_args()
    simulated, real = (Ledger(args.folder / f"{name}.jsonl") for name in ("simulations", "cohorts"))
    with threadpool_limits(1):
        for arguments in simulations(args.replications):
            simulated.run(errors, **arguments)
        for repeat in range(args.repeats):
            for name in filter(cohorts.is_at_hand, cohorts.NAMES):
                for model in ["auto", *args.rivals.split(",")]:
                    real.run(cohorts.scores, name=name, model=model, repeat=repeat)
    if simulated.rows:
        print(*tables.of_simulations(simulated.table), sep="\n\n", end="\n\n")
    if real.rows:
        print(*tables.of_cohorts(real.table), sep="\n\n")


main()
