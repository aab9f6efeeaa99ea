"""A results folder, read back."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.storage import check_format
from survtrack.metrics.scorer import METRICS, Timeline

MANIFEST = "study.yaml"
REPORT = "report.html"
OWN_FILES = (
    MANIFEST,
    REPORT,
    "scores.csv",
    "summary.csv",
    "comparisons.csv",
    "tuned.csv",
    "folds.parquet",
    "predictions.parquet",
)


def at_times(prefix: str, times: Floats, values: Floats) -> pd.DataFrame:
    """`values` under column names such as survival_12."""
    return pd.DataFrame(values, columns=[f"{prefix}_{time:.15g}" for time in times])


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a results folder: it has no {MANIFEST}. Give the --out of a study.")
    try:
        manifest = yaml.safe_load(path.read_bytes())
        check_format(manifest["format"], path)
    except (yaml.YAMLError, KeyError, TypeError):
        raise InputError(f"{path} was not written by survtrack as a study's record. Use another folder.") from None
    return manifest


class StudyResult:
    """Tables are read when first used."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        if "chosen" not in self.manifest:
            raise InputError(f"The study in {folder} has not finished. Run the same command again to resume it.")
        self.name: str = self.manifest["config"]["name"]
        self.chosen: str | None = self.manifest["chosen"]
        self.lead_metric: str = self.manifest["lead_metric"]
        self.failures: dict[str, str] = self.manifest["failures"]
        self.notes: list[str] = self.manifest["notes"]
        self.time_unit: str | None = self.manifest["cohort"]["time_unit"]
        times = self.manifest["timeline"]
        self.timeline = Timeline(times["horizon"], np.array(times["taus"]), np.array(times["likelihood_grid"]))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._read_csv("scores.csv")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._read_csv("summary.csv")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self._read_csv("comparisons.csv")

    @cached_property
    def tuned(self) -> pd.DataFrame:
        return self._read_csv("tuned.csv")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "predictions.parquet")

    def table(self, name: str) -> pd.DataFrame | None:
        """A table that a model recorded or an analysis made, if this study has it."""
        path = self.folder / "tables" / f"{name}.parquet"
        return pd.read_parquet(path) if path.exists() else None

    @property
    def means(self) -> pd.DataFrame:
        """Mean scores, one row a model, the best by the lead score first."""
        table = self.summary.pivot(index="model", columns="metric", values="mean")
        table = table.reindex(index=self.summary["model"].unique(), columns=self.summary["metric"].unique())
        if self.lead_metric not in table:
            return table
        ascending = not METRICS[self.lead_metric].higher_is_better
        return table.sort_values(self.lead_metric, ascending=ascending, kind="stable")

    def difference(self, model: str, other: str, metric: str) -> pd.Series:
        """The row of `comparisons` for `model` minus `other`, whichever way round it is stored."""
        rows = self.comparisons.set_index(["model", "other", "metric"])
        if (model, other, metric) in rows.index:
            return rows.loc[model, other, metric]
        row = rows.loc[other, model, metric].copy()
        row[["difference", "low", "high"]] = -row[["difference", "high", "low"]].to_numpy()
        return row

    def held_out(self, model: str) -> tuple[Outcome, pd.DataFrame]:
        """The outcomes and out-of-fold predictions of `model` in the first repeat."""
        table = self.predictions
        rows = table[(table["model"] == model) & (table["repeat"] == table["repeat"].min())]
        return Outcome.interval(rows["left"], rows["right"], rows["entry"], self.time_unit), rows

    def __repr__(self) -> str:
        return self.means.to_string()

    def _repr_html_(self) -> str:
        return self.means.to_html()

    def _read_csv(self, name: str) -> pd.DataFrame:
        labels = dict.fromkeys(["model", "other"], str)
        return pd.read_csv(self.folder / name, dtype=labels, keep_default_na=False, na_values="")


def load_results(folder: str | Path) -> StudyResult:
    return StudyResult(Path(folder))


def study_config(folder: Path) -> dict[str, Any]:
    """The settings of the study that a results folder, or a model's folder within one, belongs to."""
    for place in (folder, *folder.resolve().parents[:2]):
        if (place / MANIFEST).is_file():
            return read_manifest(place)["config"]
    return {}
