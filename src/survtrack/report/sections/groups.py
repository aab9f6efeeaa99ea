"""Survival by group."""

import pandas as pd

from survtrack.report.blocks import Block, Section, Table
from survtrack.report.figures import new_figure, picture, time_label
from survtrack.report.group_curves import draw_group_curves, log_rank_label, panel_height
from survtrack.report.wording import share
from survtrack.stats.parametric.families import FAMILIES
from survtrack.study.results.reading import StudyResult

ORDER = 52


def section(result: StudyResult) -> Section | None:
    curves, tests = result.table("group_curves"), result.table("group_tests")
    if curves is None or tests is None:
        return None
    blocks: list[Block] = []
    for column, own in curves.groupby("column", sort=False):
        test, family = tests[tests["column"] == column], FAMILIES[own["family"].iloc[0]].label
        figure = new_figure(panel_height(own))
        draw_group_curves(figure, own, result.time_unit).set_title(f"By {column}. {log_rank_label(test['p'].iloc[0])}")
        caption = (
            f"Solid lines are Kaplan-Meier with 95% bands, or the NPMLE for intervals. Dashed lines are the {family} "
            "distribution, fitted to each group that has ten events or more."
        )
        blocks += [picture(figure, caption), _table(own, test, str(column), time_label(result.time_unit))]
    return Section("Survival by group", blocks)


def _table(curves: pd.DataFrame, test: pd.DataFrame, column: str, time: str) -> Table:
    ticks = curves[curves["is_tick"] & (curves["time"] > curves["time"].min())]
    cells = ticks.assign(text=[f"{share(row.survival)}\nfitted {share(row.fitted)}" for row in ticks.itertuples()])
    frame = cells.pivot(index="group", columns="time", values="text").loc[test["group"]].rename(columns="{:,g}".format)
    frame.insert(0, "Events", [f"{row.observed:,.0f}\n{row.expected:,.1f} expected" for row in test.itertuples()])
    first = test.iloc[0]
    caption = (
        f"Events by {column}, with those expected if all groups were alike (chi-square {first['statistic']:,.1f} on "
        f"{first['degrees_of_freedom']} df), and observed against fitted survival by {time.lower()}."
    )
    return Table(caption, frame.reset_index(names="Group"))
