"""The table of hazard ratios, and its section of the report."""

from typing import Any

import pandas as pd

from survtrack.core.errors import listed
from survtrack.core.tables import TableSpec
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import p_value
from survtrack.stats.paired import holm
from survtrack.study.results.reading import StudyResult

HAZARD_RATIOS = TableSpec(
    "hazard_ratios",
    [
        "column", "term", "per", "reference", "hazard_ratio", "low", "high", "p", "proportional_p", "cause",
        "kind", "imputations",
    ],
    per_subject=False,
)  # fmt: skip

# Its `kind`, which is empty for an outcome with one kind of event.
CAUSE_SPECIFIC = "cause-specific"
SUBDISTRIBUTION = "subdistribution"
TRANSITION = "transition"


def ratios_section(result: StudyResult) -> Section | None:
    ratios = result.table(HAZARD_RATIOS)
    if ratios is None:
        return None
    method = (
        "each ratio adjusted for the other columns. They describe the cohort: they are associations, not causal "
        f"effects, and not the saved model's coefficients.{_missing_values(result, ratios)}"
    )
    data = result.manifest.config.data
    has_groups = data.group or result.manifest.cohort.has_groups
    if has_groups or data.weight:
        method += f" Intervals come from a jackknife over {'groups' if has_groups else 'subjects'}."
    if result.manifest.cohort.causes is None:
        blocks = _blocks(ratios, f"One unpenalised Cox model on all subjects, {method}")
    else:
        blocks = [f"These are unpenalised models on all subjects, with {method}"]
        for (cause, kind), own in ratios.groupby(["cause", "kind"], sort=False):
            name = f"cause {cause}" if str(cause).isdigit() else str(cause)
            blocks += _blocks(own, _caption(name, str(kind)), str(kind), name)
    if ratios["hazard_ratio"].isna().any():
        blocks.append(
            "A ratio is not estimable where its column repeats others, or alone separates events from the rest."
        )
    return Section("Hazard ratios", blocks)


def _missing_values(result: StudyResult, ratios: pd.DataFrame) -> str:
    if not result.manifest.cohort.missing_cells:
        return ""
    if "imputations" not in ratios:
        return " Missing numbers took the median, which the intervals do not allow for."
    if (count := ratios["imputations"].max()) == 1:
        return ""
    return (
        f" They are pooled by Rubin's rules over {count} imputations of the missing values (chained equations with "
        "predictive mean matching, given the other columns and the outcome), which assumes them missing at random."
    )


def _caption(name: str, kind: str) -> str:
    if kind == TRANSITION:
        return f"Hazard ratios for {name} (illness-death model): its rate among those who are in the state before it."
    if kind == CAUSE_SPECIFIC:
        return f"Cause-specific hazard ratios for {name} (Cox): its rate among those who are still free of every event."
    return (
        f"Subdistribution hazard ratios for {name} (Fine-Gray): above 1, more subjects have it in the end. These also "
        "carry a column's effect on competing events, and so can point the other way from the cause-specific ratios."
    )


def _blocks(ratios: pd.DataFrame, caption: str, kind: str | None = None, event: str = "") -> list[Block]:
    """One model's table, and what the proportional-hazards check found."""
    table = pd.DataFrame([ratio_cells(row) for row in ratios.itertuples()], ratios.index)
    if kind:
        ratio = "Hazard" if kind == TRANSITION else kind.capitalize()
        table = table.rename(columns={"Hazard ratio": f"{ratio} ratio for {event}"})
    by_column = ratios.groupby("column", sort=False)["proportional_p"].first()
    if kind in (SUBDISTRIBUTION, TRANSITION):
        return [Table(f"{caption} Proportional hazards are assumed, and not checked.", table, 2)]
    if by_column.isna().all():
        check = "The proportional-hazards check needs exact event times, and no sampling weights."
    else:
        table["Proportional hazards p"] = ratios["proportional_p"].map(p_value).mask(ratios["column"].duplicated(), "")
        changing = by_column.index[holm(by_column.to_numpy()) < 0.05]
        check = (
            f"Effects change over time, so that the ratio is an average over follow-up, for: {listed(changing)}"
            if len(changing)
            else "No column's effect clearly changes over time"
        ) + " (Grambsch-Therneau test, after Holm's adjustment)."
    return [Table(caption, table, 2), check]


def _ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def ratio_cells(row: Any) -> dict[str, str]:
    level = row.term.removeprefix(f"{row.column}=")
    is_estimable = pd.notna(row.hazard_ratio)
    return {
        "Column": row.column,
        "Contrast": f"per {row.per:g}" if pd.isna(row.reference) else f"{level} against {row.reference or 'missing'}",
        "Hazard ratio": _ratio(row.hazard_ratio) if is_estimable else "not estimable",
        "95% interval": f"{_ratio(row.low)} to {_ratio(row.high)}" if is_estimable else "",
        "p": p_value(row.p),
    }
