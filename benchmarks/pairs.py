"""Every pair of features on a cohort whose risks are known: python -m benchmarks.pairs [FEATURE ...]

Each pair goes through `run`, `predict` and `validate`. It must be refused with a message, or give risks near the true
ones. The exit code is 1 if any pair does neither.
"""

import argparse
import contextlib
import io
import itertools
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from survtrack.cli.main import INTERRUPTED, MISTAKE, main

SUBJECTS = 1500
TIME = 3.0
LANDMARK = 1.0
# Over three standard errors of a mean risk at this size. Ignoring death, entry or the weights costs 0.08 or more.
MOST_ERROR = 0.06

OUTCOME_FEATURES = ("intervals", "entry", "causes", "illness_death")
DATA_FEATURES = ("visits", "weights", "groups", "blocks", "unlabeled")
STUDY_FEATURES = ("cohorts", "centres", "later_years")
MODEL_FEATURES = {
    "own_model": {"model": "sksurv.linear_model:CoxPHSurvivalAnalysis", "params": {"alpha": 0.1}},
    "formula": {"model": "cox", "formula": "rcs(a, 3) + b"},
    "strata": {"model": "cox", "strata": "sex"},
    "score": {"score": "a"},
    "selector": {"model": "univariate+cox"},
    "forest": {"model": "rsf"},
}
FEATURES = (*OUTCOME_FEATURES, *DATA_FEATURES, *STUDY_FEATURES, *MODEL_FEATURES)


def population(size, features, rng):
    """Subjects with their true times of onset and death, before any sampling or censoring."""
    people = pd.DataFrame(rng.normal(size=(size, 2)).round(3), columns=["a", "b"])
    people["sex"] = rng.choice(["female", "male"], size)
    people["onset"] = rng.exponential(1 / (0.3 * np.exp(0.7 * people["a"])))
    can_die = bool({"causes", "illness_death"} & features)
    people["death"] = rng.exponential(1 / (0.25 * np.exp(0.4 * people["b"]))) if can_die else np.inf
    return people


def true_risk(features, rng):
    people = population(200_000, features, rng)
    if "visits" in features:
        people = people[np.minimum(people["onset"], people["death"]) > LANDMARK]
    return float((people["onset"] <= np.minimum(people["death"], TIME)).mean())


def observed(features, rng):
    """The table that a study would collect, and the options that say what its columns are."""
    people = population(4 * SUBJECTS, features, rng)
    people["entry"] = np.maximum(rng.uniform(-0.5, 2, len(people)), 0).round(3) * ("entry" in features)
    people = people[np.minimum(people["onset"], people["death"]) > people["entry"] + 0.002]
    options = {"entry": "entry"} if "entry" in features else {}
    if "weights" in features:
        people = people.assign(weight=np.where(people["onset"] < np.minimum(people["death"], TIME), 1.0, 2.5))
        people = people[rng.random(len(people)) < 1 / people["weight"]]
        options["weight"] = "weight"
    people = people.head(SUBJECTS).reset_index(drop=True)
    outcome, roles = _outcome(people, features, rng)
    table = people[["a", "b", "sex", *options.values()]].assign(**outcome)
    table.insert(0, "id", [f"s{number}" for number in range(len(table))])
    for feature, key, column, value, levels in (
        ("groups", "group", "family", "family", [f"f{number}" for number in range(SUBJECTS // 2)]),
        ("centres", "split_by", "centre", "centre", ["north", "south", "west"]),
        ("later_years", "test_where", "year", "year >= 2012", [2010, 2011, 2012]),
    ):
        if feature in features:
            table[column] = rng.choice(levels, len(table))
            options[key] = value
    return table, options | roles


def _outcome(people, features, rng):
    last_news = people["entry"] + rng.uniform(1, 10, len(people))
    end = np.minimum(people["death"], last_news)
    died = people["death"] <= last_news
    if not {"intervals", "illness_death"} & features:
        event = np.select([people["onset"] <= end, died], [1, 2], 0)
        roles = {"event_value": "1", "censored": "0"} if "causes" in features else {}
        return {"time": np.minimum(people["onset"], end).round(4), "event": event}, roles
    visits = people["entry"].to_numpy()[:, None] + np.cumsum(rng.uniform(0.2, 0.5, (len(people), 50)), axis=1)
    is_made = visits < end.to_numpy()[:, None]
    is_ill = visits >= people["onset"].to_numpy()[:, None]
    left = np.maximum(np.where(is_made & ~is_ill, visits, 0).max(axis=1), people["entry"])
    right = np.where(is_made & is_ill, visits, np.inf).min(axis=1)
    columns = {"left": left.round(4), "right": np.where(np.isinf(right), np.nan, right).round(4)}
    if not {"causes", "illness_death"} & features:
        return columns, {}
    return columns | {"end": end.round(4), "died": died * 1}, {"competing_time": "end", "competing_event": "died"}


def write_cohort(name, features, rng):
    """Returns the data options. Markers and omics are noise, so that the true risks stay as they are."""
    table, options = observed(features, rng)
    table.to_csv(f"{name}.csv", index=False)
    options["table"] = f"{name}.csv"
    if "visits" in features:
        history = pd.DataFrame(itertools.product(table["id"], (0.0, 0.4, 0.9, 1.5)), columns=["id", "when"])
        history.assign(marker=rng.normal(size=len(history)).round(3)).to_csv(f"{name}_visits.csv", index=False)
        options |= {"history": f"{name}_visits.csv", "visit_time": "when", "landmarks": [LANDMARK, 2], "window": 2}
    if "blocks" in features:
        options["omics"] = {block: f"{name}_{block}.csv" for block in ("rna", "protein")}
        for block, path in options["omics"].items():
            matrix = pd.DataFrame(rng.normal(size=(len(table), 6)).round(3), table["id"])
            matrix.add_prefix(block).to_csv(path)
    if "unlabeled" in features:
        others = table.head(200).assign(id="u" + table["id"])
        others.drop(columns=["time", "event", "left", "right", "end", "died"], errors="ignore").to_csv(
            f"{name}_unlabeled.csv", index=False
        )
        options["unlabeled"] = f"{name}_unlabeled.csv"
    return options


def command(*arguments):
    """The exit code, and the last line of the errors."""
    errors = io.StringIO()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors):
        code = main([str(argument) for argument in arguments])
    if code == INTERRUPTED:
        raise KeyboardInterrupt
    return code, (errors.getvalue().strip().splitlines() or [""])[-1]


def files_of(options):
    arguments = [f"--omics={block}={path}" for block, path in options.get("omics", {}).items()]
    return [options["table"], *arguments, *([f"--history={options['history']}"] if "history" in options else [])]


def trial(features, rng):
    """Whether the pair is sound, and what came of it."""
    own = {}
    for feature in MODEL_FEATURES:
        own |= MODEL_FEATURES[feature] if feature in features else {}
    data = write_cohort("first", features, rng)
    other = write_cohort("second", features, rng)
    study = {"models": ["own"], "settings": {"own": own or {"model": "cox"}}, "choose": "own"}
    study |= {"folds": 2, "trials": 0, "jobs": 1, "tracking": {"enabled": False}}
    study |= {"cohorts": {"first": data, "second": other}} if "cohorts" in features else {"data": data}
    Path("study.yaml").write_text(yaml.safe_dump(study))
    folder = "results/cohorts/first" if "cohorts" in features else "results"
    # A random sample of the population, so that the mean of its risks is the population's.
    new = write_cohort("new", features - {"weights", "entry"}, rng)
    given = ["--given", LANDMARK] if "visits" in features else []
    trust = ["--trust", "sksurv"] if "own_model" in features else []
    roles = [f"--{key.replace('_', '-')}={other[key]}" for key in ("competing_time", "competing_event") if key in other]
    for arguments in (
        ["run", "study.yaml", "--out", "results"],
        ["predict", folder, *files_of(new), "--times", TIME, *given, *trust, "--out", "risks.csv"],
        ["validate", folder, *files_of(other), *roles, *trust, "tracking.enabled=false", "--out", "validated"],
    ):
        code, message = command(*arguments)
        if code:
            return code == MISTAKE, f"{arguments[0]} ends with {code}: {message}"
    predicted = pd.read_csv("risks.csv")
    risks = predicted.get(f"incidence_{TIME:g}", 1 - predicted[f"survival_{TIME:g}"])
    if "visits" in features:
        seen = pd.read_csv(new["table"])
        risks = risks[seen["time" if "time" in seen else "left"] > LANDMARK]
    error = risks.mean() - true_risk(features, rng)
    return abs(error) < MOST_ERROR, f"the mean risk is off by {error:+.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", nargs="*", choices=FEATURES, help="only the pairs that hold one of these")
    wanted = set(parser.parse_args().features or FEATURES)
    warnings.filterwarnings("error", "The report's section")
    all_sound = True
    for seed, pair in enumerate(itertools.combinations(FEATURES, 2)):
        if wanted.isdisjoint(pair):
            continue
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            try:
                is_sound, words = trial(set(pair), np.random.default_rng(seed))
            except Exception:
                is_sound, words = False, traceback.format_exc(-2, chain=False)
        all_sound &= is_sound
        print("ok  " if is_sound else "FAIL", " + ".join(pair), "|", words, flush=True)
    sys.exit(not all_sound)
