"""The finding in plain words, for the terminal and the report."""

from survtrack.metrics.scorer import METRICS
from survtrack.report.wording import interval, number, p_value
from survtrack.study.results import StudyResult

ALPHA = 0.05


def verdict(result: StudyResult) -> tuple[str, list[str]]:
    """A headline, and the best model's margin over the runner-up, Cox, and no covariates."""
    best, models = result.chosen, result.means.index.tolist()
    if best is None:
        return "No model could be chosen.", []
    others = [model for model in dict.fromkeys([*models[1:2], "cox", "km"]) if model in models and model != best]
    headline = f"{best} has the best {METRICS[result.lead_metric].label}."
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
    return headline, [_margin(result, best, other) for other in others]


def clearly_better_by(result: StudyResult, model: str, other: str) -> str | None:
    """The lead score, or failing that C, if `model` beats `other` on it after Holm's adjustment."""
    for metric in (result.lead_metric, "c_index"):
        if metric in result.means:
            row = result.difference(model, other, metric)
            if row["holm_p"] < ALPHA and (row["difference"] > 0) == METRICS[metric].higher_is_better:
                return metric
    return None


def _margin(result: StudyResult, best: str, other: str) -> str:
    metric, row = METRICS[result.lead_metric], result.difference(best, other, result.lead_metric)
    low, high = (row["low"], row["high"]) if metric.higher_is_better else (-row["high"], -row["low"])
    text = (
        f"Against {other}: {metric.label} is {'higher' if metric.higher_is_better else 'lower'} by "
        f"{number(abs(row['difference']))} (95% interval {interval(low, high)}; adjusted p {p_value(row['holm_p'])})"
    )
    if "c_index" in result.means:
        c = result.difference(best, other, "c_index")
        text += f", and C differs by {c['difference']:+.3f} ({c['low']:+.3f} to {c['high']:+.3f}; "
        text += f"p {p_value(c['holm_p'])})"
    return text + "." + " More --repeats would sharpen this test." * bool(row["p"] < ALPHA <= row["holm_p"])


def _named(model: str) -> str:
    return "a model with no covariates" if model == "km" else model


def _joined(names: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
