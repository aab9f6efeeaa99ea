"""Parametric families fitted to the whole cohort."""

from typing import Any

import pandas as pd

from survtrack.analyses.cohort.distributions.tables import (
    DISTRIBUTION_CONDITIONAL,
    DISTRIBUTION_CURVES,
    DISTRIBUTION_PARAMETERS,
    DISTRIBUTION_QUANTILES,
    DISTRIBUTION_RANKING,
    DISTRIBUTION_SURVIVAL,
    DISTRIBUTION_TESTS,
)
from survtrack.core.tables import TableSpec
from survtrack.report.blocks import Block, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, add_legend, new_axes, picture, time_label
from survtrack.report.wording import NPMLE, interval, number, p_value, share_with_interval
from survtrack.stats.parametric.families import FAMILIES
from survtrack.study.results.reading import StudyResult

_PANELS = {"survival": "Survival", "cdf": "Share who have had the event", "density": "Density", "hazard": "Hazard"}
_ROUNDED = {"nearest": "to the nearest", "down": "down to a multiple of", "up": "up to a multiple of"}


def distributions_section(result: StudyResult) -> Section | None:
    ranking = result.table(DISTRIBUTION_RANKING)
    if ranking is None:
        return None
    order = ranking["family"].tolist()
    time = time_label(result.time_unit)

    def table(spec: TableSpec) -> pd.DataFrame:
        return pd.DataFrame(result.table(spec))

    def pivoted(rows: pd.DataFrame, index: str, columns: str, value: str) -> pd.DataFrame:
        cells = rows.assign(text=_with_intervals(rows, value))
        return cells.pivot(index=index, columns=columns, values="text").fillna("")

    def by_family(rows: pd.DataFrame, index: str, value: str) -> pd.DataFrame:
        return pivoted(rows, index, "family", value)[order].rename(columns=_label)

    survival = table(DISTRIBUTION_SURVIVAL)
    best = order[0]
    observed = survival[survival["family"] == best].set_index("time")
    against = by_family(survival, "time", "survival")
    against.insert(0, "Observed", _with_intervals(observed, "observed", "observed_"))
    against.insert(0, "At risk", observed["at_risk"].map("{:,}".format))
    given = pivoted(table(DISTRIBUTION_CONDITIONAL).query("family == @best"), "time", "lived", "survival")
    blocks: list[Block] = [
        "Each family is fitted to all subjects, without covariates, by censored maximum likelihood.",
        _ranking(ranking, table(DISTRIBUTION_TESTS)),
        _curves(table(DISTRIBUTION_CURVES), order, time),
        Table(
            "Parameters, with 95% intervals. The location lies on a boundary, and has none.",
            by_family(table(DISTRIBUTION_PARAMETERS), "parameter", "estimate")
            .rename(index=str.capitalize)
            .reset_index(names="Parameter"),
        ),
        Table(
            "Observed survival, as in the figure, against the fitted survival, with 95% intervals.",
            against.rename(index=_time).reset_index(names=time),
        ),
        Table(
            f"The time by which each share has had the event. Past {_time(result.manifest.cohort.follow_up)}, "
            "where follow-up ends, a figure rests on the family alone.",
            by_family(table(DISTRIBUTION_QUANTILES), "share", "time")
            .rename(index="{:.0%}".format)
            .reset_index(names="Share"),
        ),
    ]
    if not given.empty:
        blocks.append(
            Table(
                f"Survival to each time for someone known to be event-free at an earlier one ({_label(best)}).",
                given.rename(index=_time, columns=lambda lived: f"Given {_time(lived)}").reset_index(names=time),
            )
        )
    return Section("Distribution of survival times", blocks)


def _ranking(ranking: pd.DataFrame, tests: pd.DataFrame) -> Table:
    frame = pd.DataFrame(
        {
            "Family": ranking["family"].map(_label),
            "Parameters": ranking["parameters"],
            "Log-likelihood": ranking["log_likelihood"].map("{:,.1f}".format),
            "AIC above best": (ranking["aic"] - ranking["aic"].min()).map("{:,.1f}".format),
        }
    )
    caption = "Families, best AIC first."
    first = ranking.iloc[0]
    if first["step"]:
        caption += f" Times are taken as rounded {_ROUNDED[first['rounding']]} {first['step']:.4g}."
    if not tests.empty:
        for test, rows in tests.groupby("test", sort=False):
            frame[f"{test} p"] = ranking["family"].map(rows.set_index("family")["p"]).map(p_value)
        caption += (
            " P-values come from a parametric bootstrap that censors, rounds and refits. A small one says that the "
            "family does not fit; in a large cohort, even a slight departure gives one."
        )
    return Table(caption, frame)


def _curves(curves: pd.DataFrame, order: list[str], time: str) -> Picture:
    figure, panels = new_axes(len(_PANELS), 2.6)
    observed = curves[curves["family"] == order[0]]
    band: dict[str, Any] = {"step": "post", "color": GREY, "alpha": 0.2, "linewidth": 0}
    panels[0].fill_between(observed["time"], observed["observed_low"], observed["observed_high"], **band)
    panels[0].step(observed["time"], observed["observed"], where="post", color="black", linewidth=1, label="Observed")
    panels[1].step(observed["time"], 1 - observed["observed"], where="post", color="black", linewidth=1)
    for axes, (column, title) in zip(panels, _PANELS.items(), strict=True):
        for family, colour in zip(order, COLOURS, strict=False):
            own = curves[curves["family"] == family]
            axes.plot(own["time"], own[column], color=colour, linewidth=1.2, label=_label(family))
        axes.set(title=title, xlabel=time)
        axes.set_ylim(bottom=0)
        add_legend(axes)
    estimate = NPMLE if observed["observed_low"].isna().all() else "Kaplan-Meier, with its 95% band"
    return picture(figure, f"The fitted families. Black is {estimate}.")


def _with_intervals(rows: pd.DataFrame, value: str, prefix: str = "") -> list[str]:
    columns = rows[[value, f"{prefix}low", f"{prefix}high"]]
    if value in ("survival", "observed"):
        return [share_with_interval(*row) for row in columns.to_numpy()]
    return [f"{number(estimate)}\n{interval(low, high)}" for estimate, low, high in columns.to_numpy()]


def _label(family: str) -> str:
    return FAMILIES[family].label


def _time(time: float) -> str:
    return f"{time:,.6g}"
