"""The cohort by outcome."""

import math

import pandas as pd

from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.report.blocks import Section, Table
from survtrack.report.wording import p_value
from survtrack.study.results.reading import StudyResult

ORDER = 6
_HIDDEN = "*"


def section(result: StudyResult) -> Section | None:
    table = result.table("cohort_table")
    if table is None:
        return None
    subjects, events = (result.manifest["cohort"][key] for key in ("subjects", "events"))
    sides = {"all": f"All (n = {subjects:,})", "event": f"Event (n = {events:,})"}
    sides["censored"] = f"Censored (n = {subjects - events:,})"
    is_first = ~table["column"].duplicated()
    shown = pd.DataFrame({"Column": table["column"].where(is_first, ""), "Level": table["level"]})
    for side, heading in sides.items():
        shown[heading] = [_summary(row, side) for _, row in table.iterrows()]
    shown["Missing"] = table["missing"].map(_percent).where(is_first, "")
    caption = "Mean (standard deviation), or count (share of those with a value), before imputation. "
    if (shown == _HIDDEN).any(axis=None):
        caption += f"A star hides a figure about fewer than {FEWEST_SUBJECTS} subjects, or one that would reveal it. "
    if table["test"].any():
        shown["p"] = table["p"].map(p_value).where(is_first, "")
        shown["Test"] = table["test"].where(is_first, "")
        caption += (
            "The tests only describe: they ignore how long each subject was followed, and are not adjusted for "
            "their number."
        )
        caption += (
            " A sparse chi-square test has too few expected counts to trust."
            * table["test"].str.endswith(", sparse").any().item()
        )
    else:
        caption += "There are no tests, since rows of one group are not independent."
    return Section("Cohort by outcome", [Table(caption, shown, label_columns=2)])


def _summary(row: pd.Series, side: str) -> str:
    count, mean, sd = (row[f"{side}_{part}"] for part in ("n", "mean", "sd"))
    if math.isnan(count):
        return _HIDDEN
    if math.isnan(mean):
        return "-"
    if row["level"]:
        return f"{count:,.0f} ({_percent(mean)})"
    decimals = max(2 - math.floor(math.log10(row["all_sd"])), 0)
    # A year takes no comma.
    form = f"{',' * int(abs(row['all_mean']) >= 10_000)}.{decimals}f"
    return f"{mean:{form}}" + ("" if math.isnan(sd) else f" ({sd:{form}})")


def _percent(share: float) -> str:
    if math.isnan(share):
        return _HIDDEN
    return f"{share:.1%}" if share else "0%"
