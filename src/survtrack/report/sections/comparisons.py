"""The leading model against each of the others, on the same splits."""

import pandas as pd

from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import interval, number, p_value
from survtrack.study.results.reading import StudyResult

_METHODS = {
    "subjects": "Intervals and p-values come from each subject's part in the difference, with an allowance for the "
    "training rows that splits share. Wilcoxon's test sees only the splits' means, and five cannot take it "
    "below 0.0625.",
    "corrected t": "Splits share training rows, so intervals and p-values come from the Nadeau-Bengio corrected "
    "t-test. Wilcoxon's test ignores that overlap, and five splits cannot take it below 0.0625.",
    "bootstrap": "With one split, intervals and p-values come from a paired bootstrap over the test subjects. "
    "They describe these fitted models, and not how models would vary with other training rows.",
}


def comparisons_section(result: StudyResult) -> Section | None:
    if result.comparisons.empty:
        return None
    best = result.means.index[0]
    blocks: list[Block] = [
        _METHODS[result.comparisons["test"].iloc[0]]
        + " Holm's adjustment covers all models against km, all against cox, and all other pairs."
    ]
    blocks += [_table(result, best, metric) for metric in (result.lead_metric, "c_index") if metric in result.means]
    return Section("Comparisons", blocks)


def _table(result: StudyResult, best: str, metric: str) -> Table:
    rows = []
    for other in result.means.index.drop(best):
        row = result.difference(best, other, metric)
        p_values = [p_value(row[name]) for name in ("p", "holm_p", "wilcoxon_p")]
        rows.append([other, number(row["difference"]), interval(row["low"], row["high"]), *p_values])
    label = result.events.label(metric)
    favoured = "Positive" if METRICS[metric].higher_is_better else "Negative"
    columns = ["Against", f"Difference in {label}", "95% interval", "p", "Holm p", "Wilcoxon p"]
    return Table(
        f"{best} minus each other model. {favoured} differences favour {best}.", pd.DataFrame(rows, columns=columns)
    )
