"""From the file's rows and columns to those that were analysed."""

import pandas as pd

from survtrack.core.errors import listed
from survtrack.report.blocks import Block, Section, Table
from survtrack.study.results.reading import StudyResult


def flow_section(result: StudyResult) -> Section | None:
    cohort = result.manifest.cohort
    blocks = list[Block]()
    if len(cohort.flow) > 1:
        rows = [(s.description, f"{s.left_out:,}" if s.left_out else "", f"{s.count:,}") for s in cohort.flow]
        blocks.append(
            Table("From the file to the analysis.", pd.DataFrame(rows, columns=["Step", "Left out", "Remain"]))
        )
    if cohort.left_out:
        reasons = pd.Series(cohort.left_out)
        table = pd.DataFrame(
            [(reason, listed(names, 20)) for reason, names in reasons.groupby(reasons, sort=False).groups.items()],
            columns=["Reason", "Columns left out"],
        )
        blocks.append(Table("The option --keep brings a column back.", table, 2))
    return Section("Cohort flow", blocks) if blocks else None
