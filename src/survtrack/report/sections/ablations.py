"""What each ablation changes, beside its own model on the same splits."""

import pandas as pd

from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import interval, number, p_value, which_is_better
from survtrack.study.results.reading import StudyResult


def ablations_section(result: StudyResult) -> Section | None:
    blocks: list[Block] = []
    for base, variants in (result.manifest.config.ablations or {}).items():
        names = [name for name in variants or () if {base, f"{base}-{name}"} <= set(result.means.index)]
        blocks += [_table(result, base, names)] if names else []
    return Section("Ablations", blocks) if blocks else None


def _table(result: StudyResult, base: str, names: list[str]) -> Table:
    metrics = [metric for metric in (result.lead_metric, "c_index", "mse", "mae") if metric in result.means]

    def cell(name: str, metric: str) -> str:
        row = result.difference(f"{base}-{name}", base, metric)
        return f"{number(row['difference'])}\n{interval(row['low'], row['high'])}; Holm p {p_value(row['holm_p'])}"

    headings = [f"{result.events.label(metric)} ({which_is_better(metric)})" for metric in metrics]
    rows = [[name, *(cell(name, metric) for metric in metrics)] for name in names]
    caption = f"Each variant minus {base}, with its 95% interval. P-values have Holm's adjustment over the variants."
    return Table(caption, pd.DataFrame(rows, columns=["Variant", *headings]))
