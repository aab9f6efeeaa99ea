"""The report of a validation."""

import pandas as pd

from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.core.privacy import STAR, STAR_MEANING
from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Bullets, Headline, Section, Table
from survtrack.report.export import export
from survtrack.report.figures import new_figure, picture, styled
from survtrack.report.glossary import score_meanings
from survtrack.report.group_curves import draw_group_curves, log_rank_label, panel_height
from survtrack.report.page import page_html, tried_section
from survtrack.report.sections.calibration import calibration_section
from survtrack.report.sections.decisions import decisions_section
from survtrack.report.sections.incidence import incidence_section
from survtrack.report.sections.over_time import over_time_section
from survtrack.report.validation_verdict import verdict
from survtrack.report.wording import event_count, fixed_time_text, interval, number, time_text
from survtrack.study.results.reading import REPORT
from survtrack.study.results.validation import Validation

_LABELS = (
    {f"km_{name}": f"{metric.label} of this cohort's own curve" for name, metric in METRICS.items()}
    | {"calibration_slope": "Calibration slope", "observed_over_expected": "Observed / expected events"}
    | {"auc_at_horizon": "AUC at the horizon"}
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
    scores = validation.scores.set_index("metric")
    events = validation.events
    table = pd.DataFrame({"Score": [events.label(name) if name in METRICS else _LABELS[name] for name in scores.index]})
    table["Value"] = [number(value) for value in scores["value"]]
    table["95% interval"] = [interval(row.low, row.high) for row in scores.itertuples()]
    if validation.recalibrated_scores is not None:
        updated = validation.recalibrated_scores.set_index("metric").reindex(scores.index)
        table["Recalibrated"] = [number(value) for value in updated["value"]]
        table["Its interval"] = [interval(row.low, row.high) for row in updated.itertuples()]
    return table


def write_validation_report(validation: Validation, folder: OwnedFolder) -> None:
    """The page, and its figures and tables as files."""
    facts = pd.DataFrame({"Fact": list(validation.facts), "Value": list(map(str, validation.facts.values()))})
    scored = validation.scored
    with styled():
        drawn = [
            _answer(validation),
            _case_mix(validation),
            _scores(validation),
            tried_section(incidence_section, scored),
            _risk_groups(validation),
            tried_section(over_time_section, scored),
            tried_section(calibration_section, scored),
            tried_section(decisions_section, scored),
            Section("Methods", [_methods(validation)]),
            Section("Provenance", [Table("As in validation.yaml.", facts, 2)]),
        ]
    sections = [section for section in drawn if section]
    folder.write(REPORT, page_html(validation.name, cohort_line(validation), sections), Sharing.ANYWHERE)
    export(sections, _methods(validation), folder)


def _answer(validation: Validation) -> Section:
    headline, findings = verdict(validation)
    blocks: list[Block] = [Headline(headline)]
    if findings:
        blocks.append(Bullets(findings))
    if validation.notes:
        blocks.append(Bullets(validation.notes, "About this validation"))
    return Section("The answer", blocks)


def _case_mix(validation: Validation) -> Section | None:
    table = validation.case_mix
    if table.empty:
        return None
    shown = pd.DataFrame(
        {
            "Column": table["column"].mask(table["column"].duplicated(), ""),
            "Level": table["level"],
            "Development": table["development"],
            "Validation": table["validation"],
            "Difference": ["" if pd.isna(value) else f"{value:+z.2f}" for value in table["standardised_difference"]],
        }
    )
    caption = (
        "Mean (standard deviation), median [quartiles] for a skewed column, or count (share). Follow-up is by reverse "
        "Kaplan-Meier. Differences are of the means or shares, in standard deviations."
    )
    if (shown == STAR).any(axis=None):
        caption += f" {STAR_MEANING}"
    return Section("Case mix", [Table(caption, shown, 2)])


def _scores(validation: Validation) -> Section:
    caption = (
        "The model is as it was trained. Calibration is judged at the horizon. A slope below 1 means that predictions "
        "are too extreme, and the index is the mean distance between predicted and observed risk. The cohort's own "
        "curve, km in the figures, has no covariates, but knows its outcomes."
    )
    events = validation.events
    if events.causes:
        caption += f" Scores are of the absolute risk of {events.interest}, with {events.competing} competing."
    if validation.recalibrated_scores is not None:
        caption += " The recalibrated model's scores are cross-validated."
    meanings = score_meanings(events, validation.scores["metric"])
    return Section("Scores", [Table(caption, score_lines(validation)), Bullets(meanings, "The scores")])


def _risk_groups(validation: Validation) -> Section:
    curves = validation.risk_groups
    causes = validation.events.causes
    figure = new_figure(panel_height(curves))
    axes = draw_group_curves(figure, curves, validation.facts["time_unit"], causes)
    if curves["group"].nunique() > 1:
        axes.set_title(log_rank_label(curves["log_rank_p"].iloc[0], causes))
    caption = "Groups are split at the median risk in training. Dashed lines are mean predictions."
    return Section("Risk groups", [picture(figure, caption)])


def _methods(validation: Validation) -> str:
    facts = validation.facts
    events = validation.events
    counts = event_count(events, facts["events"], facts.get("competing_events", 0))
    horizon = fixed_time_text(validation.scored, validation.scored.timeline.reported_times[-1])
    sentences = [f"We applied {facts['model']}, without refitting, to {facts['subjects']:,} subjects ({counts})."]
    if median := facts["median_follow_up"]:
        sentences.append(f"Median follow-up by reverse Kaplan-Meier was {time_text(median, facts['time_unit'])}.")
    sentences.append(
        f"We assessed the risk{events.of} by {horizon} for discrimination (C and AUC), overall error (Brier score) "
        "and calibration (a smooth curve, its slope, observed/expected and the integrated calibration index)."
    )
    if len(validation.net_benefit):
        sentences.append("Decision curves gave its net benefit.")
    if validation.recalibrated_scores is not None:
        sentences.append(
            "The model was then recalibrated by a Cox model on the logarithm of its predicted cumulative hazard"
            f"{' of each cause' if events.causes else ''}, and that update was assessed by five-fold cross-validation."
        )
    return " ".join(sentences)
