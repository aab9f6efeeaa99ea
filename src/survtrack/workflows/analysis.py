"""Runs a study's analyses, and gathers what its models recorded."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType

import pandas as pd
from threadpoolctl import threadpool_limits

from survtrack.compose.pipeline import Pipeline
from survtrack.core.discovery import modules_of
from survtrack.core.errors import InputError, plain_interrupts, suggestion
from survtrack.core.settings import Settings
from survtrack.core.splits import Split
from survtrack.study.design.plan import Plan
from survtrack.study.running.execution import Executor
from survtrack.study.running.tasks import Task, TaskResult, fit_task

ALL_ROWS = -1

Analyses = dict[str, tuple[ModuleType, Settings]]

logger = logging.getLogger("survtrack")


@dataclass(frozen=True, eq=False)
class Finished:
    """A compared study. `results` follow the order of the plan's splits, and `model` was fitted on all rows.

    What an analysis appends to `notes` is shown to the user. `refitted` gives any model by its label, tuned and
    fitted on all rows. A label and model put in `extra_models` are saved under the key's name.
    """

    plan: Plan
    results: Mapping[str, list[TaskResult]]
    chosen: str | None
    model: Pipeline | None
    notes: list[str] = field(default_factory=list)
    refitted: Callable[[str], Pipeline | None] = lambda _: None
    executor: Executor | None = None
    extra_models: dict[str, tuple[str, Pipeline]] = field(default_factory=dict)

    def fold_models(self, label: str) -> Iterator[tuple[Split, Pipeline]]:
        """Each split's model, fitted again with the settings that its search chose."""
        candidate = next(candidate for candidate in self.plan.candidates if candidate.label == label)
        for split, result in zip(self.plan.splits, self.results[label], strict=True):
            yield split, fit_task(self.plan, Task(candidate, split), result.search.params)


def choose_analyses(plan: Plan) -> Analyses:
    modules = {module.__name__.rpartition(".")[2]: module for module in modules_of("survtrack.workflows.analyses")}
    unasked = {
        name: True for name, module in modules.items() if hasattr(module, "by_default") and module.by_default(plan)
    }
    chosen = {}
    for name, values in (unasked | plan.config.analyses).items():
        if name not in modules:
            raise InputError(f"There is no analysis {name!r}. {suggestion(name, list(modules))}")
        if values is not False:
            module = modules[name]
            options = module.Options.parsed({} if values is True else values, f"analyses.{name}")
            if hasattr(module, "check"):
                module.check(plan, options)
            chosen[name] = module, options
    return chosen


def run_analyses(analyses: Analyses, finished: Finished, failures: dict[str, str]) -> dict[str, pd.DataFrame]:
    """One that fails is added to `failures`, and the rest go on."""
    tables = {}
    for name, (module, options) in analyses.items():
        try:
            with plain_interrupts(), threadpool_limits(1):
                tables.update(module.run(finished, options))
        except Exception as error:
            logger.debug("The analysis %s failed.", name, exc_info=True)
            failures[f"analyses.{name}"] = f"the analysis: {type(error).__name__}: {error}"
    return tables


def recorded_tables(results: Mapping[Task, TaskResult]) -> dict[str, pd.DataFrame]:
    """Every fit's records, with its model, repeat and fold. The fit on all rows has repeat and fold -1."""
    parts = defaultdict(list)
    for task, result in results.items():
        repeat, fold = (ALL_ROWS, ALL_ROWS) if task.split is None else (task.split.repeat, task.split.fold)
        for name, columns in result.records.items():
            parts[name].append(pd.DataFrame({"model": task.candidate.label, "repeat": repeat, "fold": fold, **columns}))
    return {
        name: pd.concat(frames).sort_values(["model", "repeat", "fold"], kind="stable", ignore_index=True)
        for name, frames in parts.items()
    }
