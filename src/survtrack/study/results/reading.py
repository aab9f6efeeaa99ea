"""A results folder, read back."""

# Keeps help() and inspect working on names that are imported for type checking alone.
from __future__ import annotations

import html
import pkgutil
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.tables import TableSpec
from survtrack.metrics.scorer import METRICS
from survtrack.study.results.events import Events
from survtrack.study.results.manifest import MANIFEST, read_manifest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT = "report.html"
TABLES = "tables"
OWN_FILES = (
    MANIFEST,
    REPORT,
    "scores.csv",
    "summary.csv",
    "scores_by_time.csv",
    "comparisons.csv",
    "tuned.csv",
    "folds.parquet",
    "predictions.parquet",
)


class StudyResult:
    """A finished study. Its tables are read when first used.

    `means`, `summary`, `scores`, `scores_by_time`, `comparisons`, `tuned` and `predictions` are DataFrames. `chosen` is
    the label of the saved model, and `failures` names any model or analysis that failed.

    Args:
        folder: A results folder.

    Example:
        >>> result = st.load_results(FOLDER)
        >>> result.chosen, result.means.index.tolist()
        ('cox', ['cox', 'km'])
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        if not self.manifest.is_finished:
            raise InputError(f"The study in {folder} has not finished. Run the same command again to resume it.")
        self.name: str = self.manifest.config.name
        self.chosen: str | None = self.manifest.chosen
        self.lead_metric: str = self.manifest.lead_metric
        self.failures: dict[str, str] = self.manifest.failures
        self.notes: list[str] = self.manifest.notes
        self.time_unit: str | None = self.manifest.cohort.time_unit
        self.events = Events(self.manifest.cohort.causes)
        self.timeline = self.manifest.timeline.as_timeline()

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._read_csv("scores.csv")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._read_csv("summary.csv")

    @cached_property
    def scores_by_time(self) -> pd.DataFrame | None:
        """Where events compete, it has rows for each `cause`. None for a study by release 0.1."""
        return self._read_csv("scores_by_time.csv") if self.manifest.format > 1 else None

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self._read_csv("comparisons.csv")

    @cached_property
    def tuned(self) -> pd.DataFrame:
        return self._read_csv("tuned.csv")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "predictions.parquet")

    def table(self, name: str | TableSpec) -> pd.DataFrame | None:
        """A table that a model recorded or an analysis made, if this study has it.

        Args:
            name: That of its files under tables/, or its declaration.

        Example:
            >>> st.load_results(FOLDER).table("hazard_ratios")["column"].nunique()
            8
        """
        path = self.folder / TABLES / f"{name if isinstance(name, str) else name.name}.parquet"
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
        """The row of `comparisons` for `model` minus `other`, whichever way round it is stored.

        Args:
            model: A model's label.
            other: Another's.
            metric: A column of `means`, such as `c_index`.

        Example:
            >>> bool(st.load_results(FOLDER).difference("cox", "km", "c_index")["low"] > 0)
            True
        """
        rows = self.comparisons.set_index(["model", "other", "metric"])
        if (model, other, metric) in rows.index:
            return rows.loc[model, other, metric]
        row = rows.loc[other, model, metric].copy()
        row[["difference", "low", "high"]] = -row[["difference", "high", "low"]].to_numpy()
        return row

    def held_out(self, model: str) -> tuple[Outcome, pd.DataFrame]:
        """The outcomes and out-of-fold predictions of `model` in the first repeat.

        Args:
            model: A model's label.

        Example:
            >>> outcome, rows = st.load_results(FOLDER).held_out("cox")
            >>> len(outcome), "risk" in rows
            (686, True)
        """
        table = self.predictions
        rows = table[(table["model"] == model) & (table["repeat"] == table["repeat"].min())]
        return Outcome.from_frame(rows, self.time_unit, self.manifest.cohort.causes), rows

    def plot_scores(self) -> Figure:
        """Each model's lead score and Harrell's C, with intervals.

        Example:
            >>> st.load_results(FOLDER).plot_scores().savefig("scores.png")
        """
        return self._figure("scores")

    def plot_scores_over_time(self) -> Figure:
        """The best models' scores at each time.

        Example:
            >>> st.load_results(FOLDER).plot_scores_over_time().savefig("scores_over_time.png")
        """
        return self._figure("scores over time")

    def plot_calibration(self) -> Figure:
        """Observed against predicted risk in held-out subjects.

        Example:
            >>> st.load_results(FOLDER).plot_calibration().savefig("calibration.png")
        """
        return self._figure("calibration")

    def plot_risk_groups(self) -> Figure:
        """Observed and predicted curves of held-out subjects, in thirds of risk.

        Example:
            >>> st.load_results(FOLDER).plot_risk_groups().savefig("risk_groups.png")
        """
        return self._figure("risk groups")

    def plot_decision_curves(self) -> Figure:
        """The net benefit of acting on the held-out risks.

        Example:
            >>> st.load_results(FOLDER).plot_decision_curves().savefig("decision_curves.png")
        """
        return self._figure("decision curves")

    def _figure(self, topic: str) -> Figure:
        # The report builds on the results, so it is loaded by name.
        return pkgutil.resolve_name("survtrack.report.notebook:figure_of")(self, topic)

    def __repr__(self) -> str:
        return self.means.to_string()

    def _repr_html_(self) -> str:
        cells = self.summary.set_index(["model", "metric"]).apply(_with_interval, axis=1, result_type="reduce")
        table = cells.unstack().reindex_like(self.means).fillna("").rename_axis(index=None, columns=None)
        saved = f" The saved model is {self.chosen}." if self.chosen else ""
        lines = [f"{self.name}: held-out scores with 95% intervals, the best by {self.lead_metric} first.{saved}"]
        lines += [f"{label} failed: {cause}" for label, cause in self.failures.items()]
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + table.to_html()

    def _read_csv(self, name: str) -> pd.DataFrame:
        labels = dict.fromkeys(["model", "other", "cause"], str)
        return pd.read_csv(self.folder / name, dtype=labels, keep_default_na=False, na_values="")


def _with_interval(score: pd.Series) -> str:
    mean, low, high = (
        f"{score[name]:{',.0f' if abs(score['mean']) >= 100 else '.3f'}}" for name in ("mean", "low", "high")
    )
    if pd.isna(score["mean"]):
        return ""
    return mean if pd.isna(score["low"]) else f"{mean} ({low} to {high})"


def load_results(folder: str | Path) -> StudyResult:
    """Open a finished study, of this release or any earlier one.

    Args:
        folder: The study's `--out`.

    Example:
        >>> st.load_results(FOLDER).scores.columns.tolist()
        ['model', 'repeat', 'fold', 'metric', 'value']
    """
    return StudyResult(Path(folder))


def study_config(folder: Path) -> dict[str, Any]:
    """The settings of the study that a results folder, or a model's folder within one, belongs to."""
    for place in (folder, *folder.resolve().parents[:2]):
        if (place / MANIFEST).is_file():
            return read_manifest(place).config.model_dump()
    return {}
