"""Explain a finished study's model, or its prediction for one subject."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from survtrack.core import cache, storage
from survtrack.core.errors import InputError, suggestion
from survtrack.core.files import write_csv
from survtrack.core.splits import Split, group_codes
from survtrack.explain.subject import explain_subject
from survtrack.report.explanations import explanation_section
from survtrack.report.figures import styled
from survtrack.report.held_out import HeldOut
from survtrack.report.page import write_page
from survtrack.report.subject import subject_sections
from survtrack.report.wording import cohort_sentence
from survtrack.study.candidates import Candidate
from survtrack.study.folds import fold_table
from survtrack.study.loading import load_config
from survtrack.study.plan import Plan, make_plan
from survtrack.study.results import MANIFEST, StudyResult
from survtrack.study.tasks import Task, TaskResult, fit_task
from survtrack.workflows.analyses import explanations

FOLDER = "explanations"


@dataclass(frozen=True, eq=False)
class Explainer:
    """A finished study, opened again on its data. Fold models are fitted again with the settings that it chose."""

    result: StudyResult
    plan: Plan
    candidate: Candidate

    @classmethod
    def open(cls, folder: Path, model: str | None, overrides: dict[str, object]) -> "Explainer":
        result = StudyResult(folder)
        known = [label for label in result.means.index if label != "km"]
        label = model or result.chosen
        if label not in known:
            problem = f"has no finished model {model!r} with columns" if model else "chose no model with columns"
            remedy = f"Give --model. {suggestion(model or '', known)}" if known else "It has none to explain."
            raise InputError(f"The study in {folder} {problem}. {remedy}")
        plan = make_plan(load_config(folder / MANIFEST, overrides))
        if plan.cohort.fingerprint != result.manifest["cohort"]["hash"]:
            raise InputError(
                f"The data has changed since the study in {folder} ran, so its models cannot be rebuilt. "
                "Give the original with --data, or run the study again."
            )
        recorded = pd.read_parquet(folder / "folds.parquet")["fold"]
        if not np.array_equal(fold_table(plan.cohort, plan.splits)["fold"], recorded):
            raise InputError(f"The splits are no longer those of the study in {folder}. Restore its fold file.")
        return cls(result, plan, next(candidate for candidate in plan.candidates if candidate.label == label))

    def write_model_page(self, out: Path | None) -> Path:
        """The page, with its tables in a folder of the same name."""
        label, asked = self.candidate.label, self.plan.config.analyses.get("explanations")
        options = explanations.Options.parsed(asked if isinstance(asked, dict) else {}, "analyses.explanations")
        with cache.reading_from(self.result.folder / "pseudo_values"), threadpool_limits(1):
            fits = [(s, fit_task(self.plan, Task(self.candidate, s), self._tuned(s))) for s in self.plan.splits]
            tables = explanations.explain(self.plan, label, fits, options)
        if not tables:
            raise InputError(f"{label} kept no column in any fold, so there is nothing to explain.")
        path = out or self.result.folder / FOLDER / f"{label}.html"
        with styled():
            section = explanation_section(tables, self.result.time_unit)
        write_page(path, f"{self.result.name}: {label}", cohort_sentence(self.result), [section])
        for name, table in tables.items():
            if "id" not in table:
                write_csv(self.result.folder / FOLDER / label / f"{name}.csv", table)
        return path

    def write_subject_page(self, subject: str, out: Path | None) -> tuple[Path, str]:
        """The page and the risk grade, from a model fitted without the subject's group."""
        cohort, label = self.plan.cohort, self.candidate.label
        matches = np.flatnonzero(cohort.ids.astype(str) == subject)
        if len(matches) != 1:
            column = f"column {cohort.id_column!r}" if cohort.id_column else "the id column of folds.parquet"
            raise InputError(
                f"{len(matches) or 'No'} subjects have the id {subject!r}. Give one that stands once in {column}."
            )
        row, group = matches[0], group_codes(len(cohort), cohort.groups)
        tested = next((split for split in self.plan.splits if split.is_test[row]), self.plan.splits[0])
        split = replace(tested, is_test=tested.is_test | (group == group[row]))
        times = self.plan.timeline.taus.clip(max=self.plan.timeline.horizon)
        with cache.reading_from(self.result.folder / "pseudo_values"), threadpool_limits(1):
            model = fit_task(self.plan, Task(self.candidate, split), self._tuned(tested))
            found = explain_subject(model, cohort, split.train, row, np.unique(times), self.plan.config.seed)
        name = re.sub(r"[^\w.-]", lambda match: f"%{ord(match[0]):02X}", subject)
        path = out or self.result.folder / FOLDER / f"{label}-subject-{name}.html"
        with styled():
            sections = subject_sections(found, HeldOut.of(self.result, label), np.unique(times), self.result.time_unit)
        source = f"Model {label} of the study {self.result.name}, fitted on {len(split.train):,} other subjects."
        write_page(path, f"Subject {subject}", source, sections)
        return path, found.grade

    def _tuned(self, split: Split) -> dict[str, object]:
        """By the recorded hash of the settings, which a later release's defaults would not give."""
        recorded = self.result.manifest["candidates"][self.candidate.label]
        path = self.result.folder / "tasks" / Task(self.candidate, split).file_name_under(recorded)
        if not path.is_file():
            raise InputError(f"The saved fits in {self.result.folder} are missing. Run the study again.")
        return storage.load(path, TaskResult).search.params
