"""The features that stability selection scores highest."""

import pandas as pd

from survtrack.report.blocks import Section, Table
from survtrack.selection.stability import STABILITY
from survtrack.study.results.reading import StudyResult

_SHOWN = 20


def stable_genes_section(result: StudyResult) -> Section | None:
    table = result.table(STABILITY)
    if table is None or table.empty:
        return None
    # The fit on all rows has fold -1, so a model that has one comes first.
    model = table.loc[table["fold"].idxmin(), "model"]
    own = table[table["model"] == model]
    in_splits = own[own["fold"] >= 0].groupby("feature")["score"].sum() / result.manifest.splits
    final = own[own["fold"] < 0].set_index("feature")["score"]
    top = (final if len(final) else in_splits).nlargest(_SHOWN).index
    scores = {"Saved model's rows": final} if len(final) else {}
    shown = pd.DataFrame(scores | {"Mean over splits": in_splits}).reindex(top).fillna(0.0).map("{:.2f}".format)
    caption = (
        f"The stability scores of {model}: the share of half-samples in which a feature was among the first on the "
        "Cox lasso path. Below 0.5, most half-samples passed it over. P-values from the same rows would be invalid."
    )
    if result.events.causes:
        until = "the last visit" if result.manifest.cohort.illness_death else result.events.competing
        caption += (
            f" The path is that of the cause-specific hazard of {result.events.interest}, censored at {until}, "
            "so it passes over a feature that changes the risk only through competing events."
        )
    return Section("Stable genes", [Table(caption, shown.reset_index(names="Feature"))])
