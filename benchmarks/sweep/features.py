"""Each kind of study, and each use of its results, through the command line and through Python."""

import contextlib
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import yaml

import survtrack as st
from benchmarks import pairs
from benchmarks.sweep.measuring import command_cost
from benchmarks.sweep.serving import served_costs

# By label, the features of `benchmarks.pairs` that make the study.
KINDS = {
    "competing risks": {"causes"},
    "illness-death": {"illness_death"},
    "visits and landmarks": {"visits"},
    "weights": {"weights"},
    "omics blocks": {"blocks"},
    "formula": {"formula"},
    "own model": {"own_model"},
    "several cohorts": {"cohorts"},
}
_NOISE_COLUMNS = 9
_GENES_A_BLOCK = 300
_UNTRACKED = {"enabled": False}
_SERVED = ("competing risks", "formula")


def costs(subjects, only=()):
    """Commands alone. `in_python` has the same studies."""
    found = {}
    for kind in only or KINDS:
        with _written_study(kind, subjects) as (folder, data):
            for name, arguments in _commands(kind, data).items():
                found[f"{kind}: `{name}`"] = command_cost(folder, "survtrack", name, *map(str, arguments))
            if kind in _SERVED:
                served = served_costs(folder, pd.read_csv(data["table"]))
                found |= {f"{kind}: {name}": cost for name, cost in served.items()}
    return found


def in_python(kind, subjects):
    """A case of the sweep. Tracking is off, and the report is drawn."""
    with _written_study(kind, subjects) as (_, data):
        yield f"{kind}: `run_study`", partial(st.run_study, "study.yaml", "out", progress=False, tracking=_UNTRACKED)
        if kind in ("visits and landmarks", "omics blocks", "several cohorts"):
            return
        table = pd.read_csv(data["table"])
        model = st.load_model("out", trust="sksurv")
        times = np.linspace(0, pairs.TIME, 21)[1:]
        yield f"{kind}: `predict_incidence`", partial(model.predict_incidence, table, times)
        spared = 1 - model.predict_incidence(table, times)
        weights = table.get("weight")
        yield f"{kind}: `score`", partial(st.score, _outcome(kind, table), spared, times, sample_weight=weights)


def _outcome(kind, table):
    if kind == "illness-death":
        return st.Outcome.illness_death(table["left"], table["right"].fillna(np.inf), table["end"], table["died"])
    if kind == "competing risks":
        return st.Outcome.competing_risks(table["time"], table["event"], event=1, censored=0)
    return st.Outcome.right_censored(table["time"], table["event"])


@contextlib.contextmanager
def _written_study(kind, subjects):
    """A new working directory with `study.yaml`, and the data options of a cohort in it."""
    features = KINDS[kind]
    rng = np.random.default_rng([subjects, len(kind)])
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        data = _write_cohort("first", features, rng, subjects)
        own = next((pairs.MODEL_FEATURES[each] for each in features & pairs.MODEL_FEATURES.keys()), {"model": "cox"})
        if kind == "illness-death":
            own = {"model": "weibull"}
        study = {"models": ["own", "auto"], "settings": {"own": own}, "choose": "own"}
        study |= {"folds": 3, "trials": 0, "jobs": 1}
        if "cohorts" in features:
            study["cohorts"] = {"first": data, "second": _write_cohort("second", features, rng, subjects)}
        else:
            study["data"] = data
        Path("study.yaml").write_text(yaml.safe_dump(study))
        yield Path(name), data


def _write_cohort(name, features, rng, subjects):
    """That of `benchmarks.pairs`, with as many columns as is usual."""
    with mock.patch.object(pairs, "SUBJECTS", subjects):
        data = pairs.write_cohort(name, features, rng)
    table = pd.read_csv(data["table"])
    for block, path in data.get("omics", {}).items():
        genes = rng.normal(size=(len(table), _GENES_A_BLOCK)).round(3)
        pd.DataFrame(genes, table["id"]).add_prefix(block).to_csv(path)
    noise = pd.DataFrame(rng.normal(size=(len(table), _NOISE_COLUMNS)).round(3)).add_prefix("x")
    table.join(noise).to_csv(data["table"], index=False)
    return data


def _commands(kind, data):
    if kind == "several cohorts":
        return {"run": ["study.yaml", "--out=out"]}
    files = pairs.files_of(data)
    trust = ["--trust=sksurv"] if kind == "own model" else []
    given = [f"--given={pairs.LANDMARK}"] if kind == "visits and landmarks" else []
    roles = [f"--{key.replace('_', '-')}={value}" for key, value in data.items() if key.startswith("competing_")]
    commands = {
        "run": ["study.yaml", "--out=out", "--register-as=swept"],
        "predict": ["out", *files, f"--times={pairs.TIME}", *given, *trust, "--out=predicted.csv"],
        "validate": ["out", *files, *roles, *trust, "--out=validated"],
    }
    if kind == "formula":
        commands |= {"export": ["out", "--out=exported"], "compare": ["out", "out"], "init": files}
    return commands
