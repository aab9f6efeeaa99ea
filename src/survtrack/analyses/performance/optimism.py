"""The winner's score, corrected for its having been chosen (Tsamardinos, Greasidou and Borboudakis)."""

from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.core.arrays import Floats, Integers
from survtrack.core.splits import bootstrap_rows
from survtrack.core.tables import Tables, TableSpec
from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Section, Table
from survtrack.report.wording import interval, number
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult

OPTIMISM = TableSpec(
    "optimism", ["model", "chosen_by", "metric", "apparent", "corrected", "low", "high"], per_subject=False
)

# With fewer models, or more subjects, there is little to correct.
_MANY_MODELS = 6
_MOST_SUBJECTS = 5000


class Optimism(Analysis):
    """Corrects the best model's score for its having been picked as the best, by a bootstrap of held-out predictions.

    It runs unasked with six models or more and up to 5,000 subjects.
    """

    name: ClassVar[str] = "optimism"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    resamples: int = Field(200, ge=20, description="bootstrap resamples")

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        return len(plan.candidates) >= _MANY_MODELS and len(plan.cohort) <= _MOST_SUBJECTS

    def run(self, study: ComparedStudy) -> Tables:
        """Choose a winner on each resample of the subjects' held-out predictions, and score it on those left out."""
        plan = study.plan
        labels = list(study.results)
        metrics = [plan.lead_metric, "c_index"]
        n = len(plan.cohort)
        signs = np.array([METRICS[metric].sign for metric in metrics])

        def winners(copies: Integers) -> list[str]:
            means = np.array([_mean_scores(study, label, metrics, copies) for label in labels])
            return [labels[best] for best in np.nan_to_num(signs * means, nan=-np.inf).argmax(axis=0)]

        rng = np.random.default_rng(plan.config.seed)
        left_out = []
        for _ in range(self.resamples):
            copies = np.bincount(bootstrap_rows(n, plan.cohort.groups, rng), minlength=n)
            left_out.append([_mean_scores(study, label, metrics, 1 * (copies == 0)) for label in winners(copies)])
        rows = []
        everyone = np.ones(n, np.int64)
        for rule, label in enumerate(winners(everyone)):
            apparent = _mean_scores(study, label, metrics, everyone)
            for k in range(rule, len(metrics)):
                values = pd.Series(np.array(left_out)[:, rule, k])
                rows.append(
                    (label, metrics[rule], metrics[k], apparent[k], values.mean(), *values.quantile([0.025, 0.975]))
                )
        return {OPTIMISM: pd.DataFrame(rows, columns=OPTIMISM.columns)}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        table = result.table(OPTIMISM)
        if table is None:
            return None
        rows = [
            {
                "Best by": METRICS[row.chosen_by].label,
                "Model": row.model,
                "Score": METRICS[row.metric].label,
                "As listed": number(row.apparent),
                "Corrected": f"{number(row.corrected)}\n{interval(row.low, row.high)}",
            }
            for row in table.itertuples()
        ]
        lead = f"The best of {len(result.means)} models owes part of its score to luck. Quote the corrected score."
        caption = (
            "A winner is chosen on each bootstrap resample of the held-out predictions, and scored on the "
            "subjects left out of it. The range holds 95% of those scores."
        )
        return Section("The winner's optimism", [lead, Table(caption, pd.DataFrame(rows), 3)])


def _mean_scores(study: ComparedStudy, label: str, metrics: list[str], copies: Integers) -> Floats:
    """Over the splits, with each subject counted `copies` times."""
    scores = []
    for split, result in zip(study.plan.splits, study.results[label], strict=True):
        test = split.test
        if len(drawn := np.repeat(np.arange(len(test)), copies[test])):
            scored = study.plan.scorer_of(split).scores(test[drawn], result.predictions[drawn], metrics)
            scores.append(list(scored.values.values()))
    return np.ma.masked_invalid(np.reshape(scores, (-1, len(metrics)))).mean(axis=0).filled(np.nan)
