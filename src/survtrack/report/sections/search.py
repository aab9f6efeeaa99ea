"""What the search chose."""

import pandas as pd

from survtrack.report.blocks import Section, Table
from survtrack.study.results.reading import StudyResult


def search_section(result: StudyResult) -> Section | None:
    if result.tuned.empty:
        return None
    rows = [
        (
            model,
            parameter,
            "; ".join(f"{value} ({count})" for value, count in values.map(_short).value_counts().items()),
        )
        for (model, parameter), values in result.tuned.groupby(["model", "parameter"], sort=False)["value"]
    ]
    table = pd.DataFrame(rows, columns=["Model", "Parameter", "Value (splits that chose it)"])
    return Section("Search", [Table("Each split ran its own search, on its training rows alone.", table, 3)])


def _short(value: object) -> str:
    try:
        return f"{float(str(value)):.4g}"
    except ValueError:
        return str(value)
