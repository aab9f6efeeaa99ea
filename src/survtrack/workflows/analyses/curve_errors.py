"""Each model's mean held-out curve against the observed one, and its risks by outcome."""

import numpy as np
import pandas as pd

from survtrack.stats.kaplan_meier import confidence_band
from survtrack.stats.npmle import marginal_curve
from survtrack.workflows.analysis import Finished
from survtrack.workflows.explained_models import ModelOptions
from survtrack.workflows.explained_models import check as check

_BARS = 20


class Options(ModelOptions):
    pass


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    plan, labels = finished.plan, options.labels(finished)
    if not labels:
        return {}
    first = [k for k, split in enumerate(plan.splits) if split.repeat == plan.splits[0].repeat]
    y = plan.cohort.outcome[np.concatenate([plan.splits[k].test for k in first])]
    times = plan.timeline.brier_times
    low, high = confidence_band(y, times)
    observed = pd.DataFrame({"time": times, "observed": marginal_curve(y).survival(times), "low": low, "high": high})
    curves, errors, histograms = {}, {}, {}
    for label in labels:
        predicted = [finished.results[label][k].predictions for k in first]
        mean = np.concatenate([each.survival for each in predicted]).mean(axis=0)
        curves[label] = observed.assign(predicted=mean[np.searchsorted(plan.timeline.times, times)])
        gaps = (curves[label]["predicted"] - observed["observed"]).abs()
        errors[label] = pd.DataFrame({"rmse": [(gaps**2).mean() ** 0.5], "mean": gaps.mean(), "median": gaps.median()})
        risk = np.concatenate([each.risk for each in predicted])
        edges = np.histogram_bin_edges(risk, _BARS)
        counts = {
            name: np.histogram(risk[rows], edges)[0] for name, rows in (("event", y.event), ("censored", ~y.event))
        }
        histograms[label] = pd.DataFrame({"low": edges[:-1], "high": edges[1:], **counts})
    tables = {"mean_curves": curves, "curve_errors": errors, "risk_histograms": histograms}
    return {name: pd.concat(parts, names=["model"]).reset_index(level=0) for name, parts in tables.items()}
