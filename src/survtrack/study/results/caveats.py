"""Notes on scores that are missing or floored."""

from collections import defaultdict
from collections.abc import Mapping

from survtrack.core.errors import listed
from survtrack.core.outcome import Outcome
from survtrack.metrics.binned_outcome import PROBABILITY_FLOOR
from survtrack.metrics.likelihood import FLOORED_ROWS
from survtrack.study.design.plan import Plan
from survtrack.study.results.events import Events
from survtrack.study.running.tasks import TaskResult

ONE_VISIT = (
    "Nearly every event is known only to precede a single visit. C, AUC, IBS and the RMST errors then depend on when "
    "subjects were seen, and can mislead: go by the log-likelihood."
)
HIDDEN_ONSETS = (
    "Those who died undiagnosed count as ill by the cohort's own odds, so AUC, IBS and the Brier scores understate "
    "what covariates add: go by the log-likelihood."
)
_LEFT_CENSORED_SHARE = 0.9


def outcome_notes(y: Outcome) -> list[str]:
    notes = [ONE_VISIT] if y.counts()["left-censored"] > _LEFT_CENSORED_SHARE * y.event.sum() else []
    if y.died_undiagnosed.any():
        notes.append(HIDDEN_ONSETS)
    return notes


def score_notes(plan: Plan, results: Mapping[str, list[TaskResult]]) -> list[str]:
    undefined: dict[tuple[str, str], set[int]] = defaultdict(set)
    for folds in results.values():
        for number, result in enumerate(folds):
            for metric_and_reason in result.scores.reasons.items():
                undefined[metric_and_reason].add(number)
    notes = outcome_notes(plan.cohort.outcome)
    for (metric, reason), numbers in undefined.items():
        places = listed(f"repeat {plan.splits[i].repeat} fold {plan.splits[i].fold}" for i in sorted(numbers))
        where = "" if len(numbers) == len(plan.splits) else f" in {places}"
        notes.append(f"{Events(plan.cohort.outcome.causes).label(metric)} is missing{where}: {reason}.")
    floored = {label: sum(r.scores.values[FLOORED_ROWS.name] for r in folds) for label, folds in results.items()}
    if counts := [f"{label} {count:.0f}" for label, count in floored.items() if count]:
        notes.append(
            f"Test rows whose likelihood was raised to the floor of {PROBABILITY_FLOOR:g}: {listed(counts, 30)}."
        )
    return notes
