"""Chooses and runs a study's analyses, and gathers what its models recorded."""

import logging
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd
from threadpoolctl import threadpool_limits

from survtrack.analyses.base import Analysis, ComparedStudy
from survtrack.analyses.contents import ANALYSES
from survtrack.analyses.visits.scope import plan_for, runs_unasked, study_for
from survtrack.core.errors import InputError, plain_interrupts, suggestion
from survtrack.core.tables import Tables, TableSpec
from survtrack.study.design.plan import Plan
from survtrack.study.running.tasks import Task, TaskResult

ALL_ROWS = -1

logger = logging.getLogger("survtrack")


def choose_analyses(plan: Plan) -> list[Analysis]:
    """Those that the study asks for, and those that run unasked unless it turns them off."""
    asked = plan.config.analyses
    for name in asked:
        if name not in ANALYSES:
            raise InputError(f"There is no analysis {name!r}. {suggestion(name, sorted(ANALYSES))}")
    chosen = []
    for name, kind in ANALYSES.items():
        is_wanted = asked[name] is not False if name in asked else runs_unasked(kind, plan)
        if is_wanted and (refused := kind.refusal(plan)):
            if name in asked:
                raise InputError(f"The analysis {name} does not take {refused}. Leave it out.")
            plan.notes.append(f"The analysis {name} is left out: it does not take {refused}.")
        elif is_wanted:
            analysis = kind.of(plan)
            analysis.check(plan_for(name, plan))
            chosen.append(analysis)
    return chosen


def run_analyses(analyses: list[Analysis], study: ComparedStudy, failures: dict[str, str]) -> Tables:
    """One that fails is added to `failures`, and the rest go on."""
    tables: Tables = {}
    for analysis in analyses:
        try:
            with plain_interrupts(), threadpool_limits(1):
                made = analysis.run(study_for(analysis.name, study))
                tables |= {spec: spec.checked(table) for spec, table in made.items()}
        except Exception as error:
            logger.debug("The analysis %s failed.", analysis.name, exc_info=True)
            failures[f"analyses.{analysis.name}"] = f"the analysis: {type(error).__name__}: {error}"
    return tables


def recorded_tables(results: Mapping[Task, TaskResult]) -> Tables:
    """Every fit's records, with its model, repeat and fold. The fit on all rows has repeat and fold -1."""
    parts = defaultdict(list)
    for task, result in results.items():
        repeat, fold = (ALL_ROWS, ALL_ROWS) if task.split is None else (task.split.repeat, task.split.fold)
        for name, columns in result.records.items():
            parts[name].append(pd.DataFrame({"model": task.candidate.label, "repeat": repeat, "fold": fold, **columns}))
    tables: Tables = {}
    for name, frames in parts.items():
        table = pd.concat(frames).sort_values(["model", "repeat", "fold"], kind="stable", ignore_index=True)
        tables[TableSpec(name, table.columns.tolist(), per_subject=False)] = table
    return tables
