"""One study on several real cohorts: its results, and its statistics over the cohorts."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from survtrack.core.errors import InputError
from survtrack.metrics.likelihood import LOG_LIKELIHOOD
from survtrack.metrics.scorer import METRICS
from survtrack.stats.paired import holm, wilcoxon_p
from survtrack.stats.ranks import critical_difference, friedman, ranks_within_rows
from survtrack.study.grid.results import GRID_MANIFEST, GridResult
from survtrack.study.results.manifest import Record, read_record
from survtrack.study.results.reading import StudyResult

COHORTS = "cohorts"


@dataclass(frozen=True, eq=False, repr=False)
class CohortsResult(GridResult):
    """`studies` has each cohort's own result. Ranks and tests cover the models that every cohort scored."""

    studies: dict[str, StudyResult]

    @classmethod
    def of(cls, folder: Path, manifest: Record, studies: dict[str, StudyResult], notes: list[str]) -> Self:
        failures: dict[str, str] = {}
        for name, study in studies.items():
            for model, message in study.failures.items():
                failures.setdefault(model, f"{name}, {message}")
        scores = _stacked({name: study.scores for name, study in studies.items()})
        return cls(folder, manifest, scores, failures, notes, studies)

    @cached_property
    def lead_metric(self) -> str:
        """Where the cohorts' own differ, the likelihood, which every kind of outcome has."""
        leads = {study.lead_metric for study in self.studies.values()}
        return leads.pop() if len(leads) == 1 else LOG_LIKELIHOOD.name

    @cached_property
    def summary(self) -> pd.DataFrame:
        return _stacked({name: study.summary for name, study in self.studies.items()})

    @property
    def means(self) -> pd.DataFrame:
        """The lead score, by cohort down and by model across."""
        return self.by_cohort(self.lead_metric)

    def by_cohort(self, metric: str) -> pd.DataFrame:
        rows = self.summary[self.summary["metric"] == metric]
        table = rows.pivot(index="cohort", columns="model", values="mean")
        return table.reindex(index=list(self.studies), columns=self.summary["model"].unique())

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """For each metric, the best model first. The last three columns are the metric's, not the model's."""
        rows = []
        for metric, table in self._complete_tables.items():
            ranks = ranks_within_rows(METRICS[metric].sign * table.to_numpy())
            tests = *friedman(ranks), critical_difference(*ranks.shape)
            mean_ranks = pd.Series(ranks.mean(axis=0), table.columns).sort_values(kind="stable")
            rows += [(metric, model, rank, len(table), *tests) for model, rank in mean_ranks.items()]
        columns = ["metric", "model", "mean_rank", "cohorts", "friedman", "friedman_p", "critical_difference"]
        return pd.DataFrame(rows, columns=columns)

    def ranks_by(self, metric: str) -> pd.DataFrame:
        return self.ranks[self.ranks["metric"] == metric].set_index("model")

    @property
    def winner(self) -> str | None:
        """The best mean rank by the lead score. In a tie, the better mean score."""
        ranks = self.ranks_by(self.lead_metric)["mean_rank"]
        if ranks.empty:
            return None
        tied = ranks.index[ranks == ranks.min()]
        return str((METRICS[self.lead_metric].sign * self.means[tied].mean()).idxmax())

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each later model minus each earlier one. Holm adjusts Wilcoxon's p over the pairs of one metric."""
        rows = []
        for metric, table in self._complete_tables.items():
            for other, model in itertools.combinations(table, 2):
                differences = table[model] - table[other]
                gains = METRICS[metric].sign * differences
                counts = (gains > 0).sum(), (gains == 0).sum(), (gains < 0).sum()
                rows.append((model, other, metric, differences.median(), *counts, wilcoxon_p(differences.to_numpy())))
        columns = ["model", "other", "metric", "median_difference", "wins", "ties", "losses", "wilcoxon_p"]
        pairs = pd.DataFrame(rows, columns=columns)
        return pairs.assign(holm_p=pairs.groupby("metric")["wilcoxon_p"].transform(lambda p: holm(p.to_numpy(float))))

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"ranks": self.ranks}

    @cached_property
    def _complete_tables(self) -> dict[str, pd.DataFrame]:
        """Without the cohorts on which a metric is undefined, and then without the models that have a gap."""
        tables = {metric: self.by_cohort(metric).dropna(how="all").dropna(axis=1) for metric in METRICS}
        return {metric: table for metric, table in tables.items() if not table.empty}


def load_studies(folder: Path) -> dict[str, StudyResult]:
    """Each cohort's result by its name. That of a study of one cohort has the name ""."""
    if not (folder / GRID_MANIFEST).is_file():
        return {"": StudyResult(folder)}
    return load_cohorts(folder).studies


def load_cohorts(folder: Path) -> CohortsResult:
    manifest = read_record(folder / GRID_MANIFEST, Record)
    if not manifest.config.cohorts:
        raise InputError(f"{folder} holds a grid of simulations, which keeps no predictions. See its summary.csv.")
    studies = {name: StudyResult(folder / COHORTS / name) for name in manifest.config.cohorts}
    return CohortsResult.of(folder, manifest, studies, [])


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["cohort"]).reset_index(level="cohort").reset_index(drop=True)
