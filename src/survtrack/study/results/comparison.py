"""Mean scores and paired differences, with intervals that respect how the splits overlap."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.core.splits import bootstrap_rows, bootstrap_share
from survtrack.metrics.scorer import METRICS
from survtrack.stats.paired import Estimate, corrected_t, from_bootstrap, holm, wilcoxon_p
from survtrack.study.design.plan import Plan
from survtrack.study.running.tasks import TaskResult

_RESAMPLES = 300
_COMPARISON_COLUMNS = ["model", "other", "metric", "difference", "low", "high", "p", "wilcoxon_p", "splits", "test"]


class Comparison:
    """`results` holds each model's results in the order of the plan's splits."""

    def __init__(self, plan: Plan, results: Mapping[str, list[TaskResult]]) -> None:
        self.plan = plan
        self.scores = {label: pd.DataFrame([r.scores.values for r in folds]) for label, folds in results.items()}
        self.metrics = [m for m in METRICS if any(table[m].notna().any() for table in self.scores.values())]
        test = plan.splits[0].test
        self.share = bootstrap_share(plan.cohort.outcome[test], plan.cohort.groups_of(test))
        self.resampled = self._bootstrap(results) if len(plan.splits) == 1 else None

    def summary(self) -> pd.DataFrame:
        rows = []
        for model, metric in itertools.product(self.scores, self.metrics):
            estimate, values = self._estimate(metric, model)
            found = estimate.within(*METRICS[metric].bounds)
            rows.append((model, metric, found.mean, found.low, found.high, len(values)))
        return pd.DataFrame(rows, columns=["model", "metric", "mean", "low", "high", "splits"])

    def differences(self) -> pd.DataFrame:
        """Each later model minus each earlier one.

        Holm's adjustment runs within a metric and a question: does any model beat km, or Cox, or does any ablation
        differ from its model? The other pairs are one more family.
        """
        test = "corrected t" if self.resampled is None else "bootstrap"
        rows = []
        for metric, (other, model) in itertools.product(self.metrics, itertools.combinations(self.scores, 2)):
            found, values = self._estimate(metric, model, other)
            tests = found.p, wilcoxon_p(values), len(values), test
            rows.append((model, other, metric, found.mean, found.low, found.high, *tests))
        table = pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)
        families = np.array([self._family(*pair) for pair in zip(table["model"], table["other"], strict=True)])
        by_family = table.groupby(["metric", families])["p"]
        table.insert(7, "holm_p", by_family.transform(lambda p: holm(p.to_numpy(float))))
        return table

    def _family(self, model: str, other: str) -> str:
        if self.plan.config.variants.get(model, ("",))[0] == other:
            return f"ablations of {other}"
        return next((reference for reference in ("km", "cox") if reference in (model, other)), "")

    def best(self) -> str | None:
        """The model with the best mean lead score; the earlier one in a tie."""
        sign = METRICS[self.plan.lead_metric].sign
        means = pd.Series({label: sign * table[self.plan.lead_metric].mean() for label, table in self.scores.items()})
        return str(means.idxmax()) if means.notna().any() else None

    def _estimate(self, metric: str, model: str, minus: str | None = None) -> tuple[Estimate, Floats]:
        def values_in(tables: Mapping[str, pd.DataFrame]) -> Floats:
            return (tables[model][metric] - (tables[minus][metric] if minus else 0.0)).dropna().to_numpy()

        values = values_in(self.scores)
        if self.resampled is not None and len(values):
            return from_bootstrap(values[0], values_in(self.resampled), self.share), values
        return corrected_t(values, self.plan.test_to_train), values

    def _bootstrap(self, results: Mapping[str, list[TaskResult]]) -> dict[str, pd.DataFrame]:
        """Every model is scored on the same resamples of the test subjects."""
        test = self.plan.splits[0].test
        rng = np.random.default_rng(self.plan.config.seed)
        rows: dict[str, list[dict[str, float]]] = {label: [] for label in results}
        for _ in range(_RESAMPLES):
            drawn = bootstrap_rows(len(test), self.plan.cohort.groups_of(test), rng, self.share)
            for label, (result,) in results.items():
                rows[label].append(self.plan.scorer.scores(test[drawn], result.predictions[drawn], self.metrics).values)
        return {label: pd.DataFrame(values) for label, values in rows.items()}
