"""Every model's scores, with intervals."""

from survtrack.metrics.scorer import METRICS
from survtrack.report.blocks import Block, Bullets, Picture, Section, Table
from survtrack.report.figures import COLOURS, GREY, new_axes, picture
from survtrack.report.glossary import model_meanings, score_meanings
from survtrack.report.importances import label_rows
from survtrack.report.wording import fixed_time_text, interval, score_table, time_text, which_is_better
from survtrack.study.results.reading import StudyResult


def scores_section(result: StudyResult) -> Section | None:
    if result.summary.empty:
        return None
    table = score_table(result)
    for row in result.summary.itertuples():
        table.loc[row.model, result.events.label(row.metric)] += f"\n{interval(row.low, row.high)}"
    taus = ", ".join(f"{tau:g}" for tau in result.timeline.taus)
    horizon = fixed_time_text(result, result.timeline.brier_times[-1])
    last_bin = time_text(result.timeline.likelihood_grid[-1], result.time_unit)
    events = result.events
    errors = f"errors in the time lost to {events.interest}" if events.causes else "RMST errors"
    unit = result.time_unit or "the table's unit of time"
    averaged = (
        f", and {errors} are averaged over times {taus}. MAE is in {unit}, and MSE in its square"
        if "mae" in result.means
        else ""
    )
    captions = {
        True: "Higher is better. Means over held-out rows, with 95% intervals. Harrell C uses all follow-up, and "
        f"tied risks count a half. The log-likelihood runs to {last_bin}, and the rest to {horizon}.",
        False: f"Lower is better. IBS runs to {horizon}{averaged}.",
    }
    tables = []
    for higher_is_better, caption in captions.items():
        shown = [
            result.events.label(name) for name in result.means if METRICS[name].higher_is_better == higher_is_better
        ]
        if shown:
            tables.append(Table(caption, table[shown].reset_index(names="Model")))
    blocks: list[Block] = [_what_is_scored(result)] if events.causes else []
    return Section("Scores", [*blocks, _by_split(result), *tables, *_terms(result)])


def _terms(result: StudyResult) -> list[Block]:
    scores = score_meanings(result.events, result.means)
    models = model_meanings(result, result.means.index)
    return [Bullets(scores, "The scores"), *([Bullets(models, "The models")] if models else [])]


def _what_is_scored(result: StudyResult) -> str:
    events = result.events
    if events.are_illness_death:
        how = "Where visits leave it open whether someone had it by a time, a model without covariates shares them out."
    else:
        how = f"After {events.competing}, a subject counts as never having it, and not as censored."
    return f"Scores are of the absolute risk of {events.interest}. {how} The log-likelihood covers every kind of event."


def _by_split(result: StudyResult) -> Picture:
    models = result.means.index.tolist()
    figure, panels = new_axes(2, 0.9 + 0.27 * len(models))
    for axes, metric in zip(panels, (result.lead_metric, "c_index"), strict=True):
        scores = result.scores[result.scores["metric"] == metric]
        summary = result.summary[result.summary["metric"] == metric]
        rows = summary["model"].map(models.index)
        axes.hlines(rows, summary["low"], summary["high"], color=COLOURS[0])
        axes.plot(scores["value"], scores["model"].map(models.index), "|", color=GREY, markersize=8)
        axes.plot(summary["mean"], rows, "o", color=COLOURS[0])
        axes.set_xlabel(f"{result.events.label(metric)} ({which_is_better(metric)})")
        label_rows(axes, models)
    return picture(figure, "Dots are means, lines 95% intervals, and ticks the single splits.")
