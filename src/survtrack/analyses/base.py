"""What an analysis is, and what it is given."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from pydantic import Field

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError, suggestion
from survtrack.core.settings import Settings, Several
from survtrack.core.splits import Split
from survtrack.core.tables import Tables
from survtrack.report.blocks import Section
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan
from survtrack.study.results.reading import StudyResult
from survtrack.study.running.execution import Executor
from survtrack.study.running.tasks import Task, TaskFailure, TaskResult, fit_task


@dataclass(frozen=True, eq=False)
class ComparedStudy:
    """`results` follow the order of the plan's splits, and `chosen` is the label of the saved model.

    What an analysis appends to `notes` is shown to the user. `refitted` gives any model by its label, tuned and
    fitted on all rows. A label and model put in `extra_models` are saved under the key's name.
    """

    plan: Plan
    results: Mapping[str, list[TaskResult]]
    chosen: str | None
    notes: list[str] = field(default_factory=list)
    refitted: Callable[[str], Pipeline | None] = lambda _: None
    executor: Executor | None = None
    extra_models: dict[str, tuple[str, Pipeline]] = field(default_factory=dict)

    def fold_models(self, label: str) -> Iterator[tuple[Split, Pipeline]]:
        """Each split's model, fitted again with the settings that its search chose."""
        candidate = next(candidate for candidate in self.plan.candidates if candidate.label == label)
        for split, result in zip(self.plan.splits, self.results[label], strict=True):
            yield split, fit_task(self.plan, Task(candidate, split), result.search.params)

    def run_again(self, candidates: Mapping[str, Candidate], plan: Plan, within: str) -> dict[str, list[TaskResult]]:
        """Further candidates' results in each of a plan's splits, searches included. They are kept under `within`."""
        assert self.executor is not None
        tasks = {name: [Task(candidate, split) for split in plan.splits] for name, candidate in candidates.items()}
        # Split by split, so that the cache serves every candidate.
        in_order = [task for same_split in zip(*tasks.values(), strict=True) for task in same_split]
        arrived = dict(replace(self.executor, plan=plan, within=within).run(in_order))
        results: dict[str, list[TaskResult]] = {name: [] for name in tasks}
        for name, own in tasks.items():
            for result in map(arrived.__getitem__, own):
                if isinstance(result, TaskFailure):
                    raise RuntimeError(f"{name}, {result.message}")
                results[name].append(result)
        return results


class Analysis(Settings):
    """Turns a compared study into tables, and those tables into a section of the report.

    Its fields are its options, which a study sets under `analyses.NAME`.
    """

    name: ClassVar[str]
    takes_weights: ClassVar[bool] = False
    takes_causes: ClassVar[bool] = False
    takes_illness_death: ClassVar[bool] = False

    @classmethod
    def refusal(cls, plan: Plan) -> str | None:
        """What it is about the cohort that it cannot take, if anything."""
        y = plan.cohort.outcome
        if plan.cohort.weights is not None and not cls.takes_weights:
            return "sampling weights"
        if y.competing is not None and not cls.takes_causes:
            return "competing risks"
        if y.end is not None and not cls.takes_illness_death:
            return "illness seen at visits, with death"
        return None

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """With the options that the study gives it."""
        values = plan.config.analyses.get(cls.name)
        return cls.parsed(values if isinstance(values, dict) else {}, f"analyses.{cls.name}")

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        """Whether it runs unasked."""
        return False

    def check(self, plan: Plan) -> None:
        """Refuse a mistake, before anything is fitted."""

    def run(self, study: ComparedStudy) -> Tables:
        raise NotImplementedError

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        """Drawn from the results folder alone, which may be an earlier release's. None where it has no such tables."""
        return None


class ModelAnalysis(Analysis):
    """An analysis of some of the study's `models`: by default the one that it chose."""

    models: Several[str] = Field(default_factory=list, description="the labels of the models to analyse")

    def check(self, plan: Plan) -> None:
        known = [candidate.label for candidate in plan.candidates if candidate.label != "km"]
        for label in self.models:
            if label not in known:
                raise InputError(
                    f"This study has no model {label!r} with columns to explain. {suggestion(label, known)}"
                )

    def labels(self, study: ComparedStudy) -> list[str]:
        """A model that failed is left out, as is `km`, which has no columns."""
        wanted = self.models or [study.chosen or "km"]
        return [label for label in wanted if label in study.results and label != "km"]
