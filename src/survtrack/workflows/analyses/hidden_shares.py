"""Each model's scores as more of the training outcomes are hidden."""

from dataclasses import replace
from typing import Annotated

import pandas as pd
from pydantic import Field

from survtrack.core.errors import InputError
from survtrack.core.settings import Several
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.results.comparison import Comparison
from survtrack.study.running.tasks import Task, TaskFailure, TaskResult
from survtrack.workflows import explained_models
from survtrack.workflows.analysis import Finished


class Options(explained_models.ModelOptions):
    """With no `models`, all but `km`. The study's own share is always among the `shares`."""

    shares: Several[Annotated[float, Field(ge=0, lt=1)]] = Field([0.0, 0.25, 0.5, 0.75], min_length=1)


def check(plan: Plan, options: Options) -> None:
    explained_models.check(plan, options)
    try:
        _hiding(plan, max(options.shares))
    except InputError as error:
        raise InputError(f"analyses.hidden_shares: {error}") from None


def run(finished: Finished, options: Options) -> dict[str, pd.DataFrame]:
    labels = [label for label in options.models or finished.results if label in finished.results.keys() - {"km"}]
    own, tables = finished.plan.config.hide_outcomes, []
    for share in sorted({own, *options.shares}) if labels else ():
        plan = _hiding(finished.plan, share)
        results = {label: finished.results[label] for label in labels} if share == own else _run(finished, plan, labels)
        tables.append(Comparison(plan, results).summary().assign(hidden_share=share))
    return {"hidden_shares": pd.concat(tables, ignore_index=True)} if tables else {}


def _hiding(plan: Plan, share: float) -> Plan:
    return make_plan(plan.config.model_copy(update={"hide_outcomes": share}), plan.cohort)


def _run(finished: Finished, plan: Plan, labels: list[str]) -> dict[str, list[TaskResult]]:
    """Searches run again too: settings that were tuned on more outcomes would carry those over."""
    assert finished.executor is not None
    within = f"tasks/hidden-{plan.fingerprint}"
    tasks = [
        Task(candidate, split) for split in plan.splits for candidate in plan.candidates if candidate.label in labels
    ]
    arrived = dict(replace(finished.executor, plan=plan, within=within).run(tasks))
    results: dict[str, list[TaskResult]] = {label: [] for label in labels}
    for task in tasks:
        result = arrived[task]
        if isinstance(result, TaskFailure):
            raise RuntimeError(f"{task.candidate.label} with {plan.config.hide_outcomes:g} hidden, {result.message}")
        results[task.candidate.label].append(result)
    return results
