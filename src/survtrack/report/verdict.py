"""The finding in plain words, for the terminal and the report."""

import pandas as pd

from survtrack.metrics.likelihood import LOG_LIKELIHOOD
from survtrack.metrics.scorer import METRICS
from survtrack.report.landmarks import has_landmarks, worth_of_visits
from survtrack.report.wording import fixed_time_text, interval, number, p_value
from survtrack.study.design.visit_models import LAST_VALUE, VISIT_MODELS
from survtrack.study.results.caveats import HIDDEN_ONSETS, ONE_VISIT
from survtrack.study.results.reading import StudyResult

ALPHA = 0.05
# The least C that earns each word.
_ORDERING = {0.8: "very well", 0.7: "well", 0.6: "moderately well", 0.0: "poorly"}


def verdict(result: StudyResult) -> tuple[str, list[str]]:
    """A headline; how good the best model is; and its margin over the runner-up, Cox, and no covariates."""
    if result.chosen is None:
        return "No model could be chosen.", []
    models = result.means.index.tolist()
    best = models[0]
    others = [
        model
        for model in dict.fromkeys([*models[1:2], result.chosen, "cox", "km"])
        if model in models and model != best
    ]
    events = result.events
    headline = f"{best} has the best {METRICS[result.lead_metric].label}"
    if events.causes and result.lead_metric == LOG_LIKELIHOOD.name:
        headline += f" for {events.interest} and {events.competing} together"
    elif events.causes:
        headline += f" for the risk of {events.interest}, with {events.competing} competing"
    headline += "."
    if best == "km":
        headline += " No model does better than using no covariates." if others else " It is the only model."
    else:
        won_by = {other: clearly_better_by(result, best, other) for other in others}
        for metric, words, joiner in (
            (result.lead_metric, "It is clearly better than", "and"),
            ("c_index", "It orders subjects clearly better than", "and"),
            (None, "This study cannot tell it apart from", "or"),
        ):
            if names := [_named(other) for other in others if won_by[other] == metric]:
                headline += f" {words} {_joined(names, joiner)}."
        if simpler := _as_good_and_simpler(result, best):
            remedy = "" if result.chosen == simpler else f": save it with --choose {simpler}"
            headline += f" The simpler {simpler} is recommended{remedy}."
    if result.chosen != best:
        why = "as asked" if result.manifest.config.choose else "as the best that could be"
        headline += f" {result.chosen} was saved in its place, {why}."
    return headline, _skill(result, best) + worth_of_visits(result) + [_margin(result, best, other) for other in others]


def clearly_better_by(result: StudyResult, model: str, other: str) -> str | None:
    """The lead score, or failing that C, if `model` beats `other` on it after Holm's adjustment."""
    for metric in [result.lead_metric] + (["c_index"] if _has_sound_c(result) else []):
        row = result.difference(model, other, metric)
        if row["holm_p"] < ALPHA and (row["difference"] > 0) == METRICS[metric].higher_is_better:
            return metric
    return None


def _as_good_and_simpler(result: StudyResult, best: str) -> str | None:
    """A Cox model that `best` does not clearly beat. With visits, that of the last values is the simplest."""
    simple = [LAST_VALUE, "cox"] if has_landmarks(result) else ["cox"]
    if best in VISIT_MODELS:
        return None
    finished = [model for model in simple if model in result.means.index]
    return next((own for own in finished if _is_useful(result, own) and not clearly_better_by(result, best, own)), None)


def _is_useful(result: StudyResult, model: str) -> bool:
    """Ordering subjects well is not enough, if its risks are further off than those of no covariates."""
    if "km" not in result.means.index:
        return False
    gain = METRICS[result.lead_metric].sign * result.difference(model, "km", result.lead_metric)["difference"]
    return gain > 0 and clearly_better_by(result, model, "km") is not None


def _skill(result: StudyResult, model: str) -> list[str]:
    """How well the model orders subjects, and how much of the error at the last reported time it removes."""
    if model == "km" or not _has_sound_c(result):
        return []
    c = result.summary.set_index(["model", "metric"]).loc[model, "c_index"]
    if pd.isna(c["low"]):
        return []
    how = next(words for least, words in _ORDERING.items() if c["mean"] >= least)
    how = how if c["low"] > 0.5 else "no better than chance, for all that this study shows"
    text = f"{model} orders subjects {how}: C is {number(c['mean'])} (95% interval {interval(c['low'], c['high'])})."
    if result.scores_by_time is None or HIDDEN_ONSETS in result.notes or has_landmarks(result):
        return [text]
    if result.manifest.config.data.split_by:
        # Each centre's is against its own risk, and a centre with few events would decide their mean.
        return [text]
    own = result.events.rows_of_interest(result.scores_by_time).dropna(subset="low")
    own = own[(own["model"] == model) & (own["metric"] == "scaled_brier")]
    for row in own.tail(1).itertuples():
        text += f" At {fixed_time_text(result, row.time)}, {_error_removed(row.value, row.low, row.high)}"
    return [text]


def _error_removed(share: float, low: float, high: float) -> str:
    if share < 0:
        change = f"adds {-share:z.0%} ({-high:z.0%} to {-low:z.0%}) to"
    else:
        change = f"removes {share:z.0%} ({low:z.0%} to {high:z.0%}) of"
    return f"it {change} the squared error of giving everyone the same risk."


def _margin(result: StudyResult, best: str, other: str) -> str:
    metric = METRICS[result.lead_metric]
    row = result.difference(best, other, result.lead_metric)
    low, high = (row["low"], row["high"]) if metric.higher_is_better else (-row["high"], -row["low"])
    text = f"Against {other}: {metric.label} is {'higher' if metric.higher_is_better else 'lower'} by "
    text += number(abs(row["difference"])) + _uncertainty(row, f"95% interval {interval(low, high)}")
    if _has_sound_c(result) and pd.notna((c := result.difference(best, other, "c_index"))["difference"]):
        text += f", and C differs by {c['difference']:+z.3f}" + _uncertainty(
            c, f"{c['low']:+z.3f} to {c['high']:+z.3f}"
        )
    return text + "."


def _uncertainty(row: pd.Series, bounds: str) -> str:
    return f" ({bounds}; adjusted p {p_value(row['holm_p'])})" if pd.notna(row["p"]) else ""


def _has_sound_c(result: StudyResult) -> bool:
    return "c_index" in result.means and ONE_VISIT not in result.notes


def _named(model: str) -> str:
    return "a model with no covariates" if model == "km" else model


def _joined(names: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
