"""The winner's score, corrected for its having been chosen (Tsamardinos, Greasidou and Borboudakis)."""

import numpy as np
import pandas as pd
from pydantic import Field

from survtrack.core.arrays import Floats, Integers
from survtrack.core.settings import Settings
from survtrack.core.splits import bootstrap_rows
from survtrack.metrics.scorer import METRICS
from survtrack.study.design.plan import Plan
from survtrack.workflows.analysis import Finished

# With fewer models, or more subjects, there is little to correct.
_MANY_MODELS, _MOST_SUBJECTS = 6, 5000


class Options(Settings):
    resamples: int = Field(200, ge=20)


def by_default(plan: Plan) -> bool:
    return len(plan.candidates) >= _MANY_MODELS and len(plan.cohort) <= _MOST_SUBJECTS


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    """Choose a winner on each resample of the subjects' held-out predictions, and score it on those left out."""
    plan, labels = finished.plan, list(finished.results)
    metrics, n = [plan.lead_metric, "c_index"], len(plan.cohort)
    signs = np.array([1 if METRICS[metric].higher_is_better else -1 for metric in metrics])

    def winners(copies: Integers) -> list[str]:
        means = np.array([_mean_scores(finished, label, metrics, copies) for label in labels])
        return [labels[best] for best in np.nan_to_num(signs * means, nan=-np.inf).argmax(axis=0)]

    rng, left_out = np.random.default_rng(plan.config.seed), []
    for _ in range(options.resamples):
        copies = np.bincount(bootstrap_rows(n, plan.cohort.groups, rng), minlength=n)
        left_out.append([_mean_scores(finished, label, metrics, 1 * (copies == 0)) for label in winners(copies)])
    rows, everyone = [], np.ones(n, np.int64)
    for rule, label in enumerate(winners(everyone)):
        apparent = _mean_scores(finished, label, metrics, everyone)
        for k in range(rule, len(metrics)):
            values = pd.Series(np.array(left_out)[:, rule, k])
            rows.append(
                (label, metrics[rule], metrics[k], apparent[k], values.mean(), *values.quantile([0.025, 0.975]))
            )
    columns = ["model", "chosen_by", "metric", "apparent", "corrected", "low", "high"]
    return {"optimism": pd.DataFrame(rows, columns=columns)}


def _mean_scores(finished: Finished, label: str, metrics: list[str], copies: Integers) -> Floats:
    """Over the splits, with each subject counted `copies` times."""
    scores = []
    for split, result in zip(finished.plan.splits, finished.results[label], strict=True):
        test = split.test
        if len(drawn := np.repeat(np.arange(len(test)), copies[test])):
            scores.append(
                list(finished.plan.scorer.scores(test[drawn], result.predictions[drawn], metrics).values.values())
            )
    return np.ma.masked_invalid(np.reshape(scores, (-1, len(metrics)))).mean(axis=0).filled(np.nan)
