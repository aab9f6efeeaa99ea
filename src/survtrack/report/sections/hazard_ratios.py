"""Cox hazard ratios, and whether they are constant over time."""

from typing import Any

import pandas as pd

from survtrack.core.errors import listed
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import p_value
from survtrack.stats.paired import holm
from survtrack.study.results.reading import StudyResult

ORDER = 48


def section(result: StudyResult) -> Section | None:
    ratios = result.table("hazard_ratios")
    if ratios is None:
        return None
    table = pd.DataFrame([_cells(row) for row in ratios.itertuples()])
    by_column = ratios.groupby("column", sort=False)["proportional_p"].first()
    caption = (
        "One unpenalised Cox model on all subjects, each ratio adjusted for the other columns. They are associations, "
        "not causal effects. Missing numbers took the median, which the intervals do not allow for."
    )
    if result.manifest["config"]["data"]["group"]:
        caption += " Intervals come from a jackknife over groups."
    if by_column.isna().all():
        check = "The proportional-hazards check needs exact event times, which interval-censored data lack."
    else:
        table["Proportional hazards p"] = ratios["proportional_p"].map(p_value).mask(ratios["column"].duplicated(), "")
        changing = by_column.index[holm(by_column.to_numpy()) < 0.05]
        check = (
            f"Effects change over time, so that the ratio is an average over follow-up, for: {listed(changing)}"
            if len(changing)
            else "No column's effect clearly changes over time"
        ) + " (Grambsch-Therneau test, after Holm's adjustment)."
    blocks: list[Block] = [Table(caption, table, 2), check]
    if ratios["hazard_ratio"].isna().any():
        blocks.append(
            "A ratio is not estimable where its column repeats others, or alone separates events from the rest."
        )
    return Section("Hazard ratios", blocks)


def _ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def _cells(row: Any) -> dict[str, str]:
    level = row.term.removeprefix(f"{row.column}=")
    is_estimable = pd.notna(row.hazard_ratio)
    return {
        "Column": row.column,
        "Contrast": f"per {row.per:g}" if pd.isna(row.reference) else f"{level} against {row.reference or 'missing'}",
        "Hazard ratio": _ratio(row.hazard_ratio) if is_estimable else "not estimable",
        "95% interval": f"{_ratio(row.low)} to {_ratio(row.high)}" if is_estimable else "",
        "p": p_value(row.p),
    }
