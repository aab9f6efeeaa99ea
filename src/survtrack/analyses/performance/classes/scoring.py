"""Held-out curves judged as answers to questions about survival classes."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.analyses.performance.classes.tables import CLASS_CONFUSION, CLASS_ROC, CLASS_SCORES
from survtrack.core.arrays import Floats
from survtrack.core.splits import bootstrap_rows
from survtrack.core.tables import Tables
from survtrack.core.times.classes import TimeClasses, class_probabilities
from survtrack.metrics.classification import class_scores, class_weights, confusion, sensitivity_at
from survtrack.metrics.status import Status, status_at
from survtrack.stats.paired import corrected_t, from_bootstrap
from survtrack.study.design.plan import Plan

_RESAMPLES = 200
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class _Answers:
    """One split's test rows: their weights in each class, and a model's probabilities."""

    weights: Floats
    probabilities: Floats


def class_tables(plan: Plan, classes: TimeClasses, survival: Mapping[str, list[Floats]]) -> Tables:
    """`survival` holds each model's test rows at the classes' edges, in the order of the plan's splits."""
    status = status_at(plan.cohort.outcome, classes.edges)
    repeats = len({split.repeat for split in plan.splits})
    scores = []
    counts = []
    curves = []
    for label, (question, names, cuts) in itertools.product(survival, _questions(classes)):
        weights = class_weights(Status(status.case[:, cuts], status.control[:, cuts]))
        answers = [
            _Answers(weights[split.test], class_probabilities(held_out[:, cuts]))
            for split, held_out in zip(plan.splits, survival[label], strict=True)
        ]
        place = {"model": label, "question": question}
        scores.append(_scores(answers, plan).assign(**place))
        cells = pd.DataFrame(itertools.product(names, names), columns=["actual", "predicted"])
        total = np.sum([confusion(own.weights, own.probabilities) for own in answers], axis=0)
        counts.append(cells.assign(count=total.ravel() / repeats, **place))
        if len(names) == 2:
            found = pd.DataFrame(sensitivity_at(_FALSE_POSITIVE_RATES, a.weights, a.probabilities) for a in answers)
            curves.append(
                pd.DataFrame({"false_positive_rate": _FALSE_POSITIVE_RATES, "sensitivity": found.mean(), **place})
            )
    parts = {CLASS_SCORES: scores, CLASS_CONFUSION: counts, CLASS_ROC: curves}
    tables = {spec: pd.concat(own).set_index(["model", "question"]).reset_index() for spec, own in parts.items()}
    named = tables[CLASS_SCORES]
    named["metric"] = named["score"] + "_" + named["question"].str.replace(" ", "_")
    return tables


def _questions(classes: TimeClasses) -> Iterator[tuple[str, list[str], slice]]:
    """Before or after each cut, and then which of all the classes: the name, the answers and the cuts used."""
    for k, label in enumerate(classes.labels):
        yield f"before {label}", TimeClasses(classes.cuts[k : k + 1], [label]).names, slice(k, k + 1)
    if len(classes.cuts) > 1:
        yield "all classes", classes.names, slice(None)


def _scores(answers: list[_Answers], plan: Plan) -> pd.DataFrame:
    """Intervals come from the corrected t-test on the splits, or for a single split from a bootstrap."""
    by_split = pd.DataFrame(class_scores(own.weights, own.probabilities) for own in answers)
    if len(answers) > 1:
        found = [corrected_t(by_split[score].dropna().to_numpy(), plan.test_to_train) for score in by_split]
    else:
        own = answers[0]
        rng = np.random.default_rng(plan.config.seed)
        groups = plan.cohort.groups_of(plan.splits[0].test)
        draws = (bootstrap_rows(len(own.weights), groups, rng) for _ in range(_RESAMPLES))
        resampled = pd.DataFrame(class_scores(own.weights[rows], own.probabilities[rows]) for rows in draws)
        found = [from_bootstrap(by_split.at[0, score], resampled[score].dropna().to_numpy()) for score in by_split]
    table = pd.DataFrame([(e.mean, e.low, e.high) for e in found], by_split.columns, ["value", "low", "high"])
    return table.clip(0, 1).reset_index(names="score")
