"""Store this format's results folder and models for later releases to open: python -m tests.stored.write

Run it once for a new format, or to add a new model. It never replaces a file that is there.
"""

import contextlib
import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import survtrack as st
from survtrack.cli.main import main
from survtrack.compose.catalog import MODELS, SELECTORS, make_pipeline
from survtrack.storage.archive import FORMAT_VERSION
from survtrack.study.results.saved_model import SavedModel
from tests.helpers import cohort_table, save_pipeline, simulate

FOLDER = Path(__file__).parent / f"format_{FORMAT_VERSION}"
SUBJECTS = cohort_table(5, seed=9)
TIMES = [0.5, 2]
PIPELINES = [*MODELS, *(f"{selector}+cox" for selector in SELECTORS)]
_SMALL = {"n_estimators": 10, "n_networks": 1, "hidden_layer_sizes": (4, 4)}


def store(name, fill):
    if (FOLDER / f"{name}.zip").exists():
        return
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        fill(Path("stored"))
        SavedModel.load(Path("stored")).predict(SUBJECTS, TIMES).table.to_csv("stored/expected.csv", index=False)
        with zipfile.ZipFile(FOLDER / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(filter(Path.is_file, Path("stored").rglob("*"))):
                archive.write(path, path.relative_to("stored"))


def model(name, kind, **params):
    def fill(folder):
        pipeline = make_pipeline(name).set_params(random_state=0)
        pipeline.set_params(**{key: value for key, value in _SMALL.items() if key in pipeline.get_params()} | params)
        X, y = simulate(80, "right" if pipeline.refusal(simulate(80, kind)[1]) else kind)
        pipeline.fit(X, y).learn_profile(X)
        save_pipeline(pipeline, name, folder, TIMES)

    return fill


def with_causes(name, simulate_cohort):
    def fill(folder):
        X, y = simulate_cohort()
        pipeline = make_pipeline(name).set_params(random_state=0)
        pipeline.set_params(**{key: value for key, value in _SMALL.items() if key in pipeline.get_params()})
        pipeline.fit(X, y).learn_profile(X)
        save_pipeline(pipeline, name, folder, TIMES)

    return fill


def competing_risks():
    X, y = simulate(120)
    return X, st.Outcome.competing_risks(y.left, y.event * (1 + np.arange(120) % 2))


def illness_and_death():
    X, y = simulate(120, "interval")
    rng = np.random.default_rng(0)
    end = y.undiagnosed_until + rng.exponential(size=120)
    return X, st.Outcome.illness_death(y.left, y.right, end, rng.uniform(size=120) < 0.6)


def recalibrated(folder):
    study(Path("developed"))
    cohort_table(120, seed=1).to_csv("other.csv", index=False)
    main(["validate", "developed", "other.csv", "--recalibrate", "--out", "checked", "tracking.enabled=false"])
    shutil.copytree("checked/model", folder / "model")


def study(folder):
    cohort_table(80).to_csv("cohort.csv", index=False)
    st.run_study("cohort.csv", folder, models="cox", folds=2, jobs=1, tracking={"enabled": False})
    manifest = folder / "study.yaml"
    manifest.write_text(manifest.read_text().replace(f"{Path.cwd()}/", ""))
    Path("cohort.csv").rename(folder / "cohort.csv")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    store("results", study)
    store("recalibrated", recalibrated)
    store("cox-intervals-imputed", model("cox", "mixed", preparer__imputer="forest"))
    store("cox-formula", model("cox", "right", formula="rcs(marker, 3) + age * site", strata="stage"))
    store("auto-blocks", model("auto", "right", preparer__blocks={"rna": ("marker",), "protein": ("age",)}))
    store("km-intervals", model("km", "mixed"))
    for name in ("km", "cox", "fine_gray", "rsf", "auto", "gtsurvival"):
        store(f"{name}-competing", with_causes(name, competing_risks))
    for name in ("km", "cox", "weibull", "auto", "gtsurvival"):
        store(f"{name}-illness", with_causes(name, illness_and_death))
    for name in PIPELINES:
        store(name, model(name, "right"))
