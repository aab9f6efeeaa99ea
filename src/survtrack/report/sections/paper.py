"""What a manuscript needs from the study."""

import pandas as pd

from survtrack.report import methods
from survtrack.report.blocks import Section, Table
from survtrack.report.wording import time_text
from survtrack.study.results.reading import StudyResult


def paper_section(result: StudyResult) -> Section | None:
    if result.summary.empty:
        return None
    return Section(
        "For the paper",
        [
            methods.methods_paragraph(result),
            _checklist(result),
            "In the results folder, paper/ has that paragraph as text, every figure as SVG and every table as CSV.",
        ],
    )


def _checklist(result: StudyResult) -> Table:
    cohort = result.manifest.cohort
    per_feature = f"{cohort.events / cohort.features:.3g} events per candidate predictor." if cohort.features else ""
    saved = f"{result.chosen} is saved in model/, with its settings." if result.chosen else ""
    subgroups = " and Subgroups" if result.manifest.config.analyses.get("subgroups") else ""
    output = "each event's cumulative incidence" if result.events.causes else "a survival curve"
    items = [
        ("8a", "Outcome", methods.outcome_method(result)),
        ("8a", "Time horizon", f"At {time_text(result.timeline.horizon, result.time_unit)}."),
        ("10", "Sample size", per_feature and f"{per_feature} Its justification is yours."),
        ("11", "Missing data", methods.missing_method(result)),
        ("12a", "Use of the data", methods.split_method(result)),
        ("12b", "Handling of predictors", methods.preparation_method(result)),
        ("12c", "Model building", "The models and their tuning are in the paragraph above."),
        ("12e", "Performance measures", methods.score_method(result)),
        ("15", "Model output", f"A risk score, {output} and restricted mean survival times."),
        ("20a", "Participants", methods.cohort_method(result)),
        ("22", "The full model", saved),
        ("23a", "Performance", f"See Scores{subgroups}."),
    ]
    caption = (
        "The TRIPOD+AI items that a run can help to fill. This is no claim of compliance: the rest, such as setting, "
        "eligibility, how outcome and predictors were measured, fairness and ethics, only the authors know."
    )
    return Table(caption, pd.DataFrame([item for item in items if item[2]], columns=["Item", "Topic", "This study"]), 3)
