"""The report of a validation."""

import pandas as pd

from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Bullets, Headline, Section, Table
from survtrack.report.figures import new_figure, picture, styled
from survtrack.report.group_curves import draw_group_curves, log_rank_label, panel_height
from survtrack.report.page import page_html
from survtrack.report.wording import event_count, interval, number, time_text
from survtrack.study.results.caveats import ONE_VISIT
from survtrack.study.results.validation import TRAINING_COHORT, Validation

_LABELS = (
    {name: metric.label for name, metric in METRICS.items()}
    | {f"km_{name}": f"{metric.label} of this cohort's own curve" for name, metric in METRICS.items()}
    | {"calibration_slope": "Calibration slope", "observed_over_expected": "Observed / expected events"}
    | {"auc": "AUC, averaged over time", "auc_at_horizon": "AUC at the horizon"}
    | {"brier_at_horizon": "Brier score at the horizon", "scaled_brier_at_horizon": "Scaled Brier at the horizon"}
    | {"ici": "Integrated calibration index"}
)


def cohort_line(validation: Validation) -> str:
    facts = validation.facts
    horizon = time_text(facts["horizon"], facts["time_unit"])
    if since_entry := facts.get("horizon_since_entry"):
        horizon = f"{time_text(since_entry, facts['time_unit'])} after entry"
    events = event_count(validation.events, facts["events"], facts.get("competing_events", 0))
    counts = f"{facts['subjects']:,} subjects, {events}, {facts['high_risk']:,} high-risk"
    unscored = f" {facts['unscored']:,} more got no prediction, and are not scored." if facts["unscored"] else ""
    return f"{counts}; horizon {horizon}.{unscored}"


def score_lines(validation: Validation) -> pd.DataFrame:
    rows = [(_LABELS[r.metric], number(r.value), interval(r.low, r.high)) for r in validation.scores.itertuples()]
    return pd.DataFrame(rows, columns=["Score", "Value", "95% interval"])


def headline(validation: Validation) -> str:
    if TRAINING_COHORT in validation.notes:
        return TRAINING_COHORT
    if ONE_VISIT in validation.notes:
        return "With one visit a subject, judge the model by its log-likelihood and calibration slope."
    c_index = validation.scores.set_index("metric").reindex(["c_index"]).iloc[0]
    if c_index["low"] > 0.5:
        return "The model ranks this cohort's subjects better than chance."
    if c_index["high"] < 0.5:
        return "The model ranks this cohort's subjects the wrong way round."
    return "This cohort does not show that the model ranks subjects better than chance."


def validation_html(validation: Validation) -> str:
    caption = (
        "Nothing was refitted. Calibration is judged at the horizon. A slope below 1 means that predictions are too "
        "extreme, and the index is the mean distance between predicted and observed risk. The cohort's own curve has "
        "no covariates, but knows its outcomes."
    )
    events = validation.events
    if events.causes:
        caption += f" Scores are of the absolute risk of {events.interest}, with {events.competing} competing."
    blocks: list[Block] = [Headline(headline(validation)), Table(caption, score_lines(validation))]
    blocks += [Bullets(validation.notes, "About this validation")] if validation.notes else []
    curves = validation.risk_groups
    with styled():
        figure = new_figure(panel_height(curves), 7)
        axes = draw_group_curves(figure, curves, validation.facts["time_unit"], events.causes)
        if curves["group"].nunique() > 1:
            axes.set_title(log_rank_label(curves["log_rank_p"].iloc[0], events.causes))
        groups = picture(figure, "Groups are split at the median risk in training. Dashed lines are mean predictions.")
    facts = pd.DataFrame({"Fact": list(validation.facts), "Value": list(map(str, validation.facts.values()))})
    sections = [
        Section("Scores", blocks),
        Section("Risk groups", [groups]),
        Section("Provenance", [Table("As in validation.yaml.", facts, 2)]),
    ]
    return page_html(validation.name, cohort_line(validation), sections)
