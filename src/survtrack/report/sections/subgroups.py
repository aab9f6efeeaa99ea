"""Scores within subgroups."""

import pandas as pd

from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Section, Table
from survtrack.report.held_out import featured
from survtrack.report.wording import interval, number
from survtrack.study.results.reading import StudyResult

ORDER = 47


def section(result: StudyResult) -> Section | None:
    table = result.table("subgroups")
    if table is None:
        return None
    rows = []
    shown = table[table["model"].isin(featured(result))]
    for (column, level, subjects, events), own in shown.groupby(["column", "level", "subjects", "events"], sort=False):
        cells = {
            f"{METRICS[row.metric].label}, {row.model}": f"{number(row.mean)}\n{interval(row.low, row.high)}"
            for row in own.sort_values("metric", kind="stable").itertuples()
        }
        rows.append({"Column": column, "Level": level, "Subjects": f"{subjects:,}", "Events": f"{events:,}"} | cells)
    caption = (
        "Held-out scores within each subgroup, with 95% intervals. Compare models along a row. Rows differ in "
        "how alike their subjects are and in how many have the event, and both move the scores."
    )
    return Section("Subgroups", [Table(caption, pd.DataFrame(rows), 2)])
