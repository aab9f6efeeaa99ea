"""The report of a study of several cohorts: cohorts by models, mean ranks, tests, and critical differences."""

import math
from typing import Any

import pandas as pd

from survtrack.core.errors import listed
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Bullets, Headline, Picture, Section, Table
from survtrack.report.export import export
from survtrack.report.figures import COLOURS, GREY, SMALL, new_figure, picture, styled
from survtrack.report.glossary import model_meanings, score_meanings
from survtrack.report.importances import shortened
from survtrack.report.page import page_html
from survtrack.report.wording import counted, interval, number, p_value, time_text, which_is_better
from survtrack.stats.ranks import alike_spans
from survtrack.study.grid.cohorts import COHORTS, CohortsResult
from survtrack.study.results.reading import REPORT

_NAME: dict[str, Any] = {"fontsize": SMALL, "bbox": {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5}}
_LEVEL = 0.05
# With fewer cohorts, the two-sided signed-rank test cannot reach 5% even if one model always wins.
_FEWEST_FOR_WILCOXON = 6
_METHODS = (
    "The same study was run on each cohort. Models were ranked within each cohort by their mean held-out score. "
    "Ranks were compared by Friedman's test, with a permutation p-value, and by Nemenyi's critical difference. Pairs "
    "of models were compared by Wilcoxon's signed-rank test over cohorts, with Holm's adjustment."
)


def write_cohorts_report(result: CohortsResult, folder: OwnedFolder) -> None:
    findings = rank_verdict(result)
    # The best rank alone would claim too much, so the test of the ranks goes with it.
    headline = " ".join(findings[:2])
    failures = [f"{model} failed in {message}" for model, message in result.failures.items()]
    metrics = sorted(result.ranks["metric"].unique(), key=lambda metric: metric != result.lead_metric)
    first = next(iter(result.studies.values()))
    names = score_meanings(first.events, metrics) + model_meanings(first, result.means.columns)
    answer = Section(
        "Answer", [Headline(headline), Bullets(findings[2:] + failures), Bullets(names, "What the names mean")]
    )
    sections = [answer, _cohorts_section(result)]
    with styled():
        sections += [_metric_section(result, metric) for metric in metrics]
    folder.write(REPORT, page_html(result.name, cohorts_sentence(result), sections), Sharing.ANYWHERE)
    export(sections, _METHODS, folder)


def cohorts_sentence(result: CohortsResult) -> str:
    subjects = sum(study.manifest.cohort.subjects for study in result.studies.values())
    lead = f"{METRICS[result.lead_metric].label}, {which_is_better(result.lead_metric)}"
    return f"{counted(len(result.studies), 'cohort')}, {subjects:,} subjects; by {lead}."


def rank_verdict(result: CohortsResult) -> list[str]:
    """The headline, then what qualifies it."""
    if result.winner is None:
        return ["No model was scored on every cohort, so none is ranked."]
    ranks = result.ranks_by(result.lead_metric)
    best = ranks.loc[result.winner]
    lines = [f"{result.winner} has the best mean rank, {best['mean_rank']:.2f} among {counted(len(ranks), 'model')}."]
    test = f"Friedman's test, p {p_value(best['friedman_p'])}"
    if best["friedman_p"] < _LEVEL:
        behind = ranks.index[ranks["mean_rank"] - best["mean_rank"] >= best["critical_difference"]]
        lines.append(f"The models' ranks differ ({test}).")
        lines.append(f"{result.winner} leads {listed(behind, 30) or 'no model'} by more than the critical difference.")
    elif not math.isnan(best["friedman_p"]):
        lines.append(f"The order of the models could be chance ({test}).")
    if len(result.studies) < _FEWEST_FOR_WILCOXON:
        lines.append(
            f"With fewer than {_FEWEST_FOR_WILCOXON} cohorts, Wilcoxon's test cannot find any difference. "
            "Each cohort's own report has paired tests over its subjects."
        )
    if unranked := result.means.columns.difference(ranks.index).tolist():
        lines.append(f"Not ranked, for lack of a score on some cohort: {listed(unranked, 30)}.")
    return lines


def cohorts_table(result: CohortsResult, metric: str, has_intervals: bool = True) -> pd.DataFrame:
    """Cohorts down and models across, the best mean rank first. A star marks each cohort's best."""
    ranks = result.ranks_by(metric)["mean_rank"]
    means = result.by_cohort(metric)
    means = means[[*ranks.index, *means.columns.difference(ranks.index)]]
    signed = METRICS[metric].sign * means
    is_best = signed.eq(signed.max(axis=1), axis=0)
    cells = means.map(number)
    cells = cells.mask(is_best, "*" + cells)
    for row in result.summary[result.summary["metric"] == metric].itertuples() if has_intervals else ():
        cells.loc[row.cohort, row.model] += f"\n{interval(row.low, row.high)}"
    cells.loc["Mean rank"] = ranks.map("{:.2f}".format)
    return cells.fillna("-").rename_axis(index="Cohort", columns=None).reset_index(allow_duplicates=True)


def _cohorts_section(result: CohortsResult) -> Section:
    rows = []
    for name, study in result.studies.items():
        facts = study.manifest.cohort
        counts = (f"{count:,}" for count in (facts.subjects, facts.events, facts.features))
        rows.append((name, *counts, time_text(study.timeline.horizon, study.time_unit), study.chosen or "-"))
    table = pd.DataFrame(rows, columns=["Cohort", "Subjects", "Events", "Features", "Horizon", "Saved model"])
    return Section("Cohorts", [Table(f"Each cohort's own report is {COHORTS}/NAME/{REPORT}.", table)])


def _metric_section(result: CohortsResult, metric: str) -> Section:
    label = METRICS[metric].label
    caption = (
        f"Mean held-out {label} ({which_is_better(metric)}), with its 95% interval. A star marks each cohort's best."
    )
    blocks: list[Block] = [Table(caption, cohorts_table(result, metric))]
    ranks = result.ranks_by(metric)
    if len(ranks) > 1 and ranks["cohorts"].iloc[0] > 1:
        blocks += [_diagram(ranks, label), _pairs(result, metric)]
    return Section(label, blocks)


def _pairs(result: CohortsResult, metric: str) -> Table:
    pairs = result.comparisons[result.comparisons["metric"] == metric]
    table = pd.DataFrame(
        {
            "Model": pairs["model"],
            "Against": pairs["other"],
            "Wins": pairs["wins"],
            "Ties": pairs["ties"],
            "Losses": pairs["losses"],
            "Median difference": pairs["median_difference"].map(number),
            "p": pairs["wilcoxon_p"].map(p_value),
            "Holm p": pairs["holm_p"].map(p_value),
        }
    )
    caption = (
        "Wins count the cohorts in which the model scored better, and a difference is its score less the other's. "
        "P-values are from Wilcoxon's signed-rank test over cohorts, with Holm's adjustment for every pair."
    )
    return Table(caption, table, 2)


def _diagram(ranks: pd.DataFrame, label: str) -> Picture:
    """The better half of the models is named on the left. Heights count rows down from the axis."""
    mean_ranks = ranks["mean_rank"].to_numpy()
    tests = ranks.iloc[0]
    count = len(ranks)
    spans = alike_spans(mean_ranks, tests["critical_difference"])
    first_name = 1 + len(spans) / 2
    depth = first_name + math.ceil(count / 2)
    figure = new_figure(1.1 + 0.3 * depth)
    axes = figure.subplots()
    margin = 0.45 * (count - 1)
    for place, (model, rank) in enumerate(ranks["mean_rank"].items()):
        is_left = place < count / 2
        height = first_name + (place if is_left else count - 1 - place)
        edge = 1 - margin if is_left else count + margin
        axes.plot([rank, rank, edge], [0, height, height], color=GREY, linewidth=1, clip_on=False)
        name = f"{shortened(str(model), 22)} ({rank:.2f})"
        axes.text(edge, height - 0.08, name, ha="left" if is_left else "right", va="bottom", **_NAME)
    for row, (first, last) in enumerate(spans, start=1):
        axes.plot(mean_ranks[[first, last]], [row / 2] * 2, color=COLOURS[0], linewidth=4, solid_capstyle="round")
    # With few cohorts it may be longer than the axis.
    reach = min(1 + tests["critical_difference"], count)
    axes.plot([1, reach], [-1.6, -1.6], "|-", color="black", clip_on=False)
    axes.text(1, -1.9, f"Critical difference {tests['critical_difference']:.2f}")
    axes.set(xlim=(1 - margin, count + margin), ylim=(depth, -2.8), xticks=range(1, count + 1), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, position=("data", 0), bounds=(1, count))
    caption = (
        f"Mean ranks by {label} over {tests['cohorts']} cohorts; 1 is best. A blue bar joins models whose ranks are "
        "closer than the critical difference, so that Nemenyi's test does not tell them apart at 5%. "
        f"Friedman's statistic is {tests['friedman']:.2f}, p {p_value(tests['friedman_p'])}."
    )
    return picture(figure, caption)
