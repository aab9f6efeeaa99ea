"""The winner's score, corrected for its having been chosen."""

import pandas as pd

from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Section, Table
from survtrack.report.wording import interval, number
from survtrack.study.results.reading import StudyResult

ORDER = 22


def section(result: StudyResult) -> Section | None:
    table = result.table("optimism")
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
        "A winner is chosen on each bootstrap resample of the held-out predictions, and scored on the subjects left "
        "out of it. The range holds 95% of those scores."
    )
    return Section("The winner's optimism", [lead, Table(caption, pd.DataFrame(rows), 3)])
