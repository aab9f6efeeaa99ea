"""Compare models on a cohort, and save the best."""

import argparse
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

from survtrack.cli.options import add_study_arguments, study_config
from survtrack.cli.process import show_messages
from survtrack.study.design.config import StudyConfig

if TYPE_CHECKING:
    from survtrack.study.design.plan import Plan
    from survtrack.tracking.scribe import Scribe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the results folder (default: one under runs/)")
    add_study_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    config = study_config(options)
    if config.cohorts:
        return _execute_cohorts(config, options.out)

    from survtrack.study.design.plan import make_plan
    from survtrack.tracking.scribe import started_scribe

    wants_scribe = options.owns_process and config.tracking.enabled and not config.is_grid
    with started_scribe(show_messages) if wants_scribe else nullcontext() as scribe:
        plan = make_plan(config)
        for note in plan.notes:
            print(note, flush=True)
        if plan.config.is_grid:
            return _execute_grid(plan.config, options.out)
        return _execute_study(plan, options.out, scribe)


def _execute_study(plan: Plan, out: str | None, scribe: Scribe | None) -> int:
    from survtrack.report.cautions import cautions
    from survtrack.report.verdict import verdict
    from survtrack.report.wording import cohort_sentence, score_table
    from survtrack.study.results.reading import StudyResult
    from survtrack.workflows.run import NotRegisteredError, run_plan

    notes_shown = len(plan.notes)
    unregistered = None
    try:
        result = run_plan(plan, out, scribe=scribe)
    except NotRegisteredError as error:
        result = StudyResult(error.result.folder)
        unregistered = error
    print(f"\n{result.name}: {cohort_sentence(result)}\n")
    if not result.summary.empty:
        print(score_table(result).rename_axis(None).to_string(), end="\n\n")
    headline, margins = verdict(result)
    print(headline, *margins, *result.notes[notes_shown:], sep="\n")
    print("\nBe wary of", *(f"- {caution}" for caution in cautions(result)), sep="\n")
    print(f"\nReport   {result.folder / 'report.html'}")
    if result.chosen:
        start = 0.0 if plan.cohort.landmarks is None else plan.cohort.landmarks.max()
        given = "" if plan.cohort.landmarks is None else f" --history VISITS --given {start:g}"
        times = f"--times {start + result.timeline.horizon:g}"
        print(f"Predict  survtrack predict {result.folder} TABLE{given} {times} --out FILE.csv")
    if plan.config.tracking.enabled:
        print("Explore  survtrack ui")
    for model, message in result.failures.items():
        details = result.folder / "tasks" / f"{model}.error.txt"
        where = f" (details: {details})" if details.exists() else ""
        print(f"survtrack: {model} failed in {message}{where}", file=sys.stderr)
    if unregistered:
        print(f"survtrack: {unregistered}", file=sys.stderr)
    return 1 if result.failures or unregistered else 0


def _execute_cohorts(config: StudyConfig, out: str | None) -> int:
    from survtrack.report.cohorts import cohorts_sentence, cohorts_table, rank_verdict
    from survtrack.workflows.cohorts import CohortStudies
    from survtrack.workflows.grid import run_members

    members = CohortStudies(config, progress=True)
    result = run_members(members, config, out)
    print(f"\n{result.name}: {cohorts_sentence(result)}\n")
    table = cohorts_table(result, result.lead_metric, has_intervals=False)
    print(table.to_string(index=False), end="\n\n")
    print(*rank_verdict(result), *result.notes, sep="\n")
    print(f"\nReport   {result.folder / 'report.html'}")
    for model, message in result.failures.items():
        print(f"survtrack: {model} failed in {message}", file=sys.stderr)
    for obstacle in members.unregistered:
        print(f"survtrack: {obstacle}", file=sys.stderr)
    return 1 if result.failures or members.unregistered else 0


def _execute_grid(config: StudyConfig, out: str | None) -> int:
    from survtrack.report.grid import error_table, grid_sentence
    from survtrack.workflows.grid import run_grid

    result = run_grid(config, out)
    print(f"\n{result.name}: {grid_sentence(result)}")
    for experiment in result.summary["experiment"].unique():
        print(f"\nExperiment {experiment}\n{error_table(result, experiment).to_string(index=False)}")
    for note in result.notes:
        print(note)
    print(f"\nReport   {result.folder / 'report.html'}")
    for model, message in result.failures.items():
        print(f"survtrack: {model} failed in {message}", file=sys.stderr)
    return 1 if result.failures else 0
