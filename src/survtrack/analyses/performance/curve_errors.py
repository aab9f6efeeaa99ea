"""Each model's mean held-out curve against the observed one, and its risks by outcome."""

from typing import ClassVar

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.core.arrays import Floats
from survtrack.core.outcome import Outcome
from survtrack.core.tables import Tables, TableSpec
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.figures import COLOURS, GREY, add_legend, new_axes, picture, time_label
from survtrack.report.wording import number, pooled_landmarks
from survtrack.stats.incidence import spared_band
from survtrack.stats.kaplan_meier import confidence_band
from survtrack.stats.npmle import marginal_curve
from survtrack.study.results.reading import StudyResult

MEAN_CURVES = TableSpec("mean_curves", ["model", "time", "observed", "low", "high", "predicted"], per_subject=False)
CURVE_ERRORS = TableSpec("curve_errors", ["model", "rmse", "mean", "median"], per_subject=False)
RISK_HISTOGRAMS = TableSpec("risk_histograms", ["model", "low", "high", "event", "censored"], per_subject=False)

_BARS = 20


class CurveErrors(ModelAnalysis):
    """Sets a model's mean held-out curve against the observed one, and shows its risk scores by outcome.

    By default it is of the chosen model.
    """

    name: ClassVar[str] = "curve_errors"
    takes_causes: ClassVar[bool] = True
    takes_illness_death: ClassVar[bool] = True

    def run(self, study: ComparedStudy) -> Tables:
        plan = study.plan
        labels = self.labels(study)
        if not labels:
            return {}
        first = [k for k, split in enumerate(plan.splits) if split.repeat == plan.splits[0].repeat]
        y = plan.cohort.outcome[np.concatenate([plan.splits[k].test for k in first])]
        timeline = plan.timeline
        # Under delayed entry the Brier score's times count from each subject's own, and these curves do not.
        times = timeline.times[timeline.times <= timeline.horizon] if timeline.since_entry else timeline.brier_times
        low, high = _band(y, times)
        observed = pd.DataFrame(
            {"time": times, "observed": marginal_curve(y).survival(times), "low": low, "high": high}
        )
        curves = {}
        errors = {}
        histograms = {}
        for label in labels:
            predicted = [study.results[label][k].predictions for k in first]
            mean = np.concatenate([each.spared_at(times) for each in predicted]).mean(axis=0)
            curves[label] = observed.assign(predicted=mean)
            gaps = (curves[label]["predicted"] - observed["observed"]).abs()
            errors[label] = pd.DataFrame(
                {"rmse": [(gaps**2).mean() ** 0.5], "mean": gaps.mean(), "median": gaps.median()}
            )
            risk = np.concatenate([each.risk for each in predicted])
            edges = np.histogram_bin_edges(risk, _BARS)
            counts = {
                name: np.histogram(risk[rows], edges)[0] for name, rows in (("event", y.event), ("censored", ~y.event))
            }
            histograms[label] = pd.DataFrame({"low": edges[:-1], "high": edges[1:], **counts})
        tables = {MEAN_CURVES: curves, CURVE_ERRORS: errors, RISK_HISTOGRAMS: histograms}
        return {spec: pd.concat(parts, names=["model"]).reset_index(level=0) for spec, parts in tables.items()}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        curves, errors, histograms = map(result.table, (MEAN_CURVES, CURVE_ERRORS, RISK_HISTOGRAMS))
        if curves is None or errors is None or histograms is None:
            return None
        observed = "Turnbull" if curves["low"].isna().all() else "Kaplan-Meier"
        events = result.events
        if events.causes:
            observed = "illness-death" if events.are_illness_death else "Aalen-Johansen"
            chances = ["observed", "low", "high", "predicted"]
            curves = curves.assign(**{name: 1 - curves[name] for name in chances})
        axis = {"ylabel": f"Risk{events.of}"} if events.causes else {"ylabel": "Event-free", "ylim": (0, 1.02)}
        blocks: list[Block] = [*pooled_landmarks(result)]
        band = ", with its 95% band" if curves["low"].notna().any() else ""
        for model in errors["model"]:
            figure, (left, right) = new_axes(2, 2.6)
            curve = curves[curves["model"] == model]
            bars = histograms[histograms["model"] == model]
            left.fill_between(curve["time"], curve["low"], curve["high"], color=GREY, alpha=0.16, linewidth=0)
            left.plot(curve["time"], curve["observed"], color=GREY, label=observed)
            left.plot(curve["time"], curve["predicted"], "--", color=COLOURS[2], label="Mean prediction")
            left.set(title=model, xlabel=time_label(result.time_unit), **axis)
            edges = np.append(bars["low"], bars["high"].iloc[-1])
            others = "All others" if events.causes else "Censored"
            right.stairs(bars["censored"], edges, fill=True, color=COLOURS[0], alpha=0.35, label=others)
            right.stairs(bars["event"], edges, color=COLOURS[2], linewidth=1.5, label="Event")
            right.set(title=model, xlabel="Risk score", ylabel="Subjects")
            right.yaxis.set_major_locator(MaxNLocator(5, integer=True))
            add_legend(left)
            add_legend(right)
            caption = (
                f"Held-out subjects: their mean predicted curve against the {observed} estimate{band}, and their "
                "risk scores by outcome."
            )
            blocks.append(picture(figure, caption))
        shown = errors.set_index("model").map(number).reset_index()
        shown.columns = ["Model", "Root mean squared error", "Mean absolute error", "Median absolute error"]
        caption = (
            f"Gaps between those two curves at {len(curves) // len(errors)} times up to the horizon. They show "
            "calibration on average only: a model with no covariates does well here too."
        )
        return Section("Predicted against observed", [*blocks, Table(caption, shown)])


def _band(y: Outcome, times: Floats) -> tuple[Floats, Floats]:
    if y.end is not None:
        return np.full(len(times), np.nan), np.full(len(times), np.nan)
    return confidence_band(y, times) if y.competing is None else spared_band(y, times)
