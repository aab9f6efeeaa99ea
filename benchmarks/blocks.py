"""Several blocks of omics: whether signal survives beside noise, real cohorts, and the cost of more blocks."""

import argparse
import os
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import survtrack as st
from benchmarks.auto.cohorts import load
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.running.tasks import Task, run_task

TRAINING, TEST = 400, 1000
SIZES = {"clinical": 4, "protein": 30, "rna": 20_000, "small_noise": 200}
# Which blocks a model sees beside the clinical columns.
DESIGNS = [(), ("protein",), ("protein", "rna"), ("protein", "small_noise"), ("rna",)]
COHORTS = [
    *(f"tcga_{name}" for name in ("lgg", "cesc", "acc", "paad", "brca", "coadread", "gbm", "lgg_99", "glioma_counts")),
    *("glioma_phillips", "glioma_freije", "gbm_ducray"),
]
ACC_BLOCKS = ("rna", "copy_number", "protein", "mutations", "mirna")


def simulate(n, sizes, seed):
    """Independent normal columns. The clinical ones add a variance of 0.36 to the log hazard, and proteins 0.68."""
    rng = np.random.default_rng(seed)
    tables = {
        block: pd.DataFrame(rng.standard_normal((n, size), np.float32)).add_prefix(f"{block}:")
        for block, size in sizes.items()
    }
    signs = rng.choice([-1, 1], sizes["protein"])
    log_hazard = 0.3 * tables["clinical"].to_numpy().sum(axis=1) + 0.15 * tables["protein"].to_numpy() @ signs
    times = rng.exponential(np.exp(-log_hazard))
    ends = rng.uniform(0.2, 3, n)
    return tables, st.Outcome.right_censored(np.minimum(times, ends), times <= ends)


def fitted(model, tables, blocks, y, seed, as_one_matrix=False):
    """The model, fitted to as many of the first rows as `y` has, and the table of all rows."""
    table = pd.concat([tables[block] for block in ("clinical", *blocks)], axis=1)
    named = {block: tuple(tables[block]) for block in blocks}
    omics = {"preparer__omics": sum(named.values(), ())} if as_one_matrix else {"preparer__blocks": named}
    return st.make_model(model, random_state=seed, **omics).fit(table[: len(y)], y), table


def signal(models, replications):
    rows = []
    for seed in range(replications):
        tables, y = simulate(TRAINING + TEST, SIZES, seed)
        for model in models:
            row = {"model": model}
            for blocks, as_one_matrix in [*((blocks, False) for blocks in DESIGNS), (("protein", "rna"), True)]:
                fit, table = fitted(model, tables, blocks, y[:TRAINING], seed, as_one_matrix)
                name = "as one matrix" if as_one_matrix else "+".join(blocks) or "clinical"
                row[name] = fit.score(table[TRAINING:], y[TRAINING:])
            rows.append(row)
    c = pd.DataFrame(rows).set_index("model")
    means = c.groupby("model", sort=False).mean()
    gain = means["protein"] - means["clinical"]
    kept = means[["protein+rna", "as one matrix"]].sub(means["clinical"], axis=0).div(gain, axis=0)
    costs = {
        "20,000 beside proteins": c["protein"] - c["protein+rna"],
        "200 beside proteins": c["protein"] - c["protein+small_noise"],
        "20,000 beside clinical": c["clinical"] - c["rna"],
    }
    print(f"Held-out C, over {replications} cohorts of {TRAINING}", means.round(3), sep="\n", end="\n\n")
    print("Share of the proteins' gain that is kept beside 20,000 noise genes", kept.round(2), sep="\n", end="\n\n")
    by_model = pd.DataFrame(costs).groupby("model", sort=False)
    print("C lost to a block of noise", by_model.agg(["mean", "sem"]).round(4), sep="\n", end="\n\n")


def real_cohort(name):
    if name != "tcga_acc":
        return load(name)
    folder = Path(os.environ["SURVTRACK_TEST_DATA"], "multi_omics", name)
    omics = {block: str(folder / f"{block}.csv") for block in ACC_BLOCKS}
    return read_cohort(DataConfig(table=str(folder / "clinical.csv"), omics=omics))


def cohorts(names):
    print("| Cohort | Score | `cox` on clinical columns | `auto` | Difference (95% interval) |\n|---|---|--:|--:|---|")
    for name in names:
        plan = make_plan(load_config({"models": "auto"}), real_cohort(name))
        results = {
            candidate.label: [run_task(plan, Task(candidate, split), None) for split in plan.splits]
            for candidate in plan.candidates
            if candidate.label != "km"
        }
        scores = Comparison(plan, results).scores
        for metric in ("c_index", plan.lead_metric):
            cox, auto = scores["cox"][metric], scores["auto"][metric]
            gain = (auto - cox).estimate
            means = f"{cox.estimate.mean:.3f} | {auto.estimate.mean:.3f}"
            print(
                f"| `{name}` | {metric} | {means} | {gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}) |",
                flush=True,
            )


def cost(models, widths):
    print("| Model | Columns | Blocks | Processor seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    for model in models:
        # The first fit may compile.
        tables, y = simulate(100, {"clinical": 4, "protein": 30}, 0)
        fitted(model, tables, ["protein"], y, 0)
        for width in widths:
            sizes = {"protein": 30} | {f"noise{k}": (width - 30) // 4 for k in range(4)}
            tables, y = simulate(TRAINING // 2, {"clinical": 4} | sizes, 0)
            for as_one_matrix in (True, False):
                started = time.process_time()
                fitted(model, tables, sizes, y, 0, as_one_matrix)
                seconds = time.process_time() - started
                # Tracing slows a fit, so memory has a run of its own.
                tracemalloc.start()
                fitted(model, tables, sizes, y, 1, as_one_matrix)
                peak = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
                count = 1 if as_one_matrix else len(sizes)
                print(f"| `{model}` | {width:,} | {count} | {seconds:.1f} | {peak:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.blocks", description=__doc__)
    parser.add_argument("part", choices=["signal", "cohorts", "cost"], help="cohorts needs SURVTRACK_TEST_DATA")
    parser.add_argument("--models", nargs="+", default=["auto", "lasso", "ridge", "rsf"])
    parser.add_argument("--replications", type=int, default=10)
    parser.add_argument("--cohorts", nargs="+", default=COHORTS)
    parser.add_argument("--columns", nargs="+", type=int, default=[2000, 20_000, 60_000])
    args = parser.parse_args()
    with threadpool_limits(1), pd.option_context("display.width", 200, "display.max_columns", None):
        if args.part == "signal":
            signal(args.models, args.replications)
        elif args.part == "cohorts":
            cohorts(args.cohorts)
        else:
            cost(args.models, args.columns)


if __name__ == "__main__":
    main()
