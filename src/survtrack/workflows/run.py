"""Run a study from its config to its report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from survtrack.cohort.cohort import Cohort
from survtrack.compose.pipeline import Pipeline
from survtrack.core import cache
from survtrack.core.errors import InputError
from survtrack.core.output.ownership import Sharing
from survtrack.report.page import write_report
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.grid.results import GridResult
from survtrack.study.results.caveats import score_notes
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.reading import StudyResult
from survtrack.study.results.writing import ResultsFolder
from survtrack.study.running.execution import Executor, reuse_notes
from survtrack.study.running.tasks import Task, TaskFailure, TaskResult
from survtrack.tracking.tracker import Tracker
from survtrack.workflows.analysis import Finished, choose_analyses, recorded_tables, run_analyses
from survtrack.workflows.grid import run_grid


class NotRegisteredError(RuntimeError):
    """The study finished, and `result` is whole, but the model that was to be registered was not."""

    def __init__(self, message: str, result: StudyResult) -> None:
        super().__init__(message)
        self.result = result


def run_study(
    study: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    cohort: Cohort | None = None,
    progress: bool = True,
    **overrides: Any,
) -> StudyResult | GridResult:
    """Run, or resume, a YAML study, a shipped study or a table. `overrides` are config keys.

    A model that fails does not raise: it is named in the result's `failures`.
    """
    config = load_config(study, overrides)
    if config.is_grid and cohort is None:
        return run_grid(config, out, progress)
    return run_plan(make_plan(config, cohort), out, progress)


def run_plan(plan: Plan, out: str | Path | None, progress: bool = True) -> StudyResult:
    if plan.config.register_as and not plan.config.tracking.enabled:
        raise InputError("--register-as needs MLflow. Leave out tracking.enabled=false.")
    analyses = choose_analyses(plan)
    folder = ResultsFolder(Path(out) if out else _default_folder(plan), plan)
    with folder.claimed(), cache.reading_from(folder.pseudo_values):
        executor = Executor(plan, folder.files, folder.pseudo_values)
        # Going fold by fold mixes quick and slow models, which keeps the estimate of time left steady.
        slowest_first = sorted(plan.candidates, key=lambda candidate: not candidate.is_slow)
        tasks = [Task(candidate, split) for split in plan.splits for candidate in slowest_first]
        arrivals = executor.run(tasks)
        bar = tqdm(total=len(tasks) + 1, unit="task", smoothing=0, leave=False, disable=not progress)
        with bar, Tracker(plan, folder.manifest) as tracker:
            ledger = _Ledger(folder, tracker, bar)
            ledger.record(arrivals)
            results = {
                candidate.label: [ledger.results[task] for task in tasks if task.candidate is candidate]
                for candidate in plan.candidates
                if candidate.label not in ledger.failures
            }
            comparison = Comparison(plan, results)
            folder.write_tables(results, comparison)
            chosen, model = _refit(_to_save(plan, comparison), executor, ledger)
            refitted = partial(_refitted, executor, ledger)
            finished = Finished(plan, results, chosen, model, score_notes(plan, results), refitted, executor)
            tables = run_analyses(analyses, finished, ledger.failures)
            folder.write_extra_tables(recorded_tables(ledger.results) | tables)
            folder.write_extra_models(finished.extra_models)
            folder.finish(chosen, ledger.failures, finished.notes + reuse_notes(executor.reused))
            result = StudyResult(folder.path)
            write_report(result, folder.files)
            tracker.finish(result)
    if plan.config.register_as and tracker.obstacle:
        raise NotRegisteredError(f"Nothing was registered as {plan.config.register_as}: {tracker.obstacle}", result)
    return result


def _to_save(plan: Plan, comparison: Comparison) -> str | None:
    if plan.config.choose:
        return plan.config.choose if plan.config.choose in comparison.scores else None
    return comparison.best()


@dataclass
class _Ledger:
    """Takes tasks' results as they arrive."""

    folder: ResultsFolder
    tracker: Tracker
    bar: tqdm
    results: dict[Task, TaskResult] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def record(self, arrivals: Iterable[tuple[Task, TaskResult | TaskFailure]]) -> None:
        for task, result in arrivals:
            label = task.candidate.label
            error_file = f"tasks/{label}.error.txt"
            if isinstance(result, TaskResult):
                self.results[task] = result
                self.tracker.add_task(task, result)
                if label not in self.failures:
                    self.folder.files.remove(error_file)
            elif label not in self.failures:
                self.failures[label] = result.message
                self.folder.files.offer({error_file: result.details}, Sharing.NOWHERE)
            self.bar.set_postfix_str(f"{label}, {task.place}", refresh=False)
            self.bar.update()


def _refit(best: str | None, executor: Executor, ledger: _Ledger) -> tuple[str | None, Pipeline | None]:
    """Tune and fit the best model on all rows, and save it. Returns its label and itself if that worked."""
    final = _on_all_rows(executor, ledger, best) if best else None
    if best is None or final is None or final.model is None:
        return None, None
    ledger.folder.write_model(best, final.model, final.search.params)
    return best, final.model


def _refitted(executor: Executor, ledger: _Ledger, label: str) -> Pipeline | None:
    final = _on_all_rows(executor, ledger, label)
    return final.model if final else None


def _on_all_rows(executor: Executor, ledger: _Ledger, label: str) -> TaskResult | None:
    """Any model on all rows, as a task that is saved like the others and runs once."""
    known = [task for task in ledger.results if task.split is None and task.candidate.label == label]
    tasks = known or [Task(candidate, None) for candidate in executor.plan.candidates if candidate.label == label]
    if not known:
        ledger.record(executor.run(tasks))
    return ledger.results.get(tasks[0])


def _default_folder(plan: Plan) -> Path:
    """The same study always gets the same folder, and no other study does."""
    settings = cache.fingerprint(plan.fingerprint, [(c.label, c.fingerprint) for c in plan.candidates])
    name = "".join(letter if letter.isalnum() else "-" for letter in plan.config.name)
    return Path("runs") / f"{name}-{settings[:8]}"
