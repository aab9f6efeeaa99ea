"""Explain a finished study's model, or its prediction for one subject."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from survtrack.analyses.importance.explanations.analysis import Explanations, explain
from survtrack.analyses.importance.explanations.section import explanation_section
from survtrack.cohort.config import DataConfig
from survtrack.cohort.visits.landmarks import LandmarkCohort
from survtrack.compose.gate.allowances import Allowances
from survtrack.compose.gate.rows import remedy
from survtrack.compose.gate.visits import admit_with_visits
from survtrack.compose.pipeline import Pipeline
from survtrack.core import cache
from survtrack.core.arrays import Array, Floats, Integers, as_times
from survtrack.core.errors import InputError, listed, suggestion
from survtrack.core.output.ownership import Sharing
from survtrack.core.output.writing import csv_text, write_whole
from survtrack.core.splits import Split, group_codes
from survtrack.core.times.horizons import last_sound_time
from survtrack.explain.subject import explain_subject
from survtrack.report.figures import styled
from survtrack.report.held_out import HeldOut
from survtrack.report.page import page_html
from survtrack.report.subject import subject_sections
from survtrack.report.subject_history import history_sections
from survtrack.report.wording import cohort_sentence, time_text
from survtrack.storage import archive
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.folds import fold_table
from survtrack.study.design.hidden_outcomes import final_split
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import Plan, make_plan
from survtrack.study.results.destinations import check_out, is_page_of, signed_page
from survtrack.study.results.manifest import MANIFEST
from survtrack.study.results.origin import EXPLANATIONS, recorded_times, reopened
from survtrack.study.results.reading import StudyResult
from survtrack.study.results.saved_model import MODEL_FOLDER, PIPELINE_FILE, check_given
from survtrack.study.running.tasks import Task, TaskResult, fit_task
from survtrack.workflows.predict import read_new_subjects, read_new_visits
from survtrack.workflows.subject_history import SubjectHistory


@dataclass(frozen=True)
class SubjectPage:
    path: Path
    grade: str
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Explainer:
    """A finished study, opened again on its data. Fold models are fitted again with the settings that it chose."""

    result: StudyResult
    plan: Plan
    candidate: Candidate

    @classmethod
    def open(cls, folder: Path, model: str | None, overrides: dict[str, object]) -> Explainer:
        result = StudyResult(folder)
        known = [label for label in result.means.index if label != "km"]
        label = model or result.chosen
        if label not in known:
            problem = f"has no finished model {model!r} with columns" if model else "chose no model with columns"
            remedy = f"Give --model. {suggestion(model or '', known)}" if known else "It has none to explain."
            raise InputError(f"The study in {folder} {problem}. {remedy}")
        plan = make_plan(load_config(folder / MANIFEST, recorded_times(result.manifest) | overrides))
        if plan.cohort.fingerprint != result.manifest.cohort.hash:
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
        label = self.candidate.label
        path = self._destination(out, label)
        with cache.reading_from(self.result.folder / "pseudo_values"), threadpool_limits(1):
            fits = [(s, fit_task(self.plan, Task(self.candidate, s), self._tuned(s))) for s in self.plan.splits]
            tables = explain(self.plan, label, fits, Explanations.of(self.plan))
        if not tables:
            raise InputError(f"{label} kept no column in any fold, so there is nothing to explain.")
        with styled():
            section = explanation_section(tables, self.result.time_unit, self.result.events)
        copies = {
            f"{EXPLANATIONS}/{label}/{spec.name}.csv": csv_text(table)
            for spec, table in tables.items()
            if not spec.per_subject
        }
        reopened(self.result.folder).offer(copies, Sharing.NOWHERE)
        self._write(path, page_html(f"{self.result.name}: {label}", cohort_sentence(self.result), [section]))
        return path

    def write_subject_page(
        self,
        subject: str,
        new: DataConfig | None,
        allowed: Allowances,
        out: Path | None,
        given: float | None = None,
        asked: ArrayLike | None = None,
    ) -> SubjectPage:
        """For a subject of the `new` table, or else of the study, by a model fitted without the subject's group.

        Its chances are those of someone who is still event-free at `given`, by the `asked` times, in the study's unit.
        """
        cohort = self.plan.cohort
        label = self.candidate.label
        safe_id = re.sub(r"[^\w.-]", lambda match: f"%{ord(match[0]):02X}", subject)
        path = self._destination(out, f"{label}-{'new-' if new else ''}subject-{safe_id}", new)
        times = self._page_times(asked)
        if given is not None and cohort.landmarks is None:
            check_given(given, times)
        held_out = HeldOut.of(self.result, label)
        notes: list[str] = []
        history = None
        with cache.reading_from(self.result.folder / "pseudo_values"), threadpool_limits(1):
            if new:
                model = self._on_all_rows()
                train = final_split(self.plan.config, cohort).train
                recipe = cohort.recipe
                ids, table = read_new_subjects(model, recipe, new, notes)
                row = _row_of(subject, ids, str(new.table))
                if (followed := read_new_visits(recipe, new, ids, table, notes)) and recipe and recipe.visits:
                    history = SubjectHistory.of_new(followed, row, given, recipe.visits)
            else:
                if allowed.standardise:
                    raise InputError("--standardise is for a TABLE of new subjects. The study's own need none.")
                own = self._own_row(subject)
                if isinstance(cohort, LandmarkCohort):
                    history = SubjectHistory.in_study(cohort, own, given)
                model, train = self._without(own)
                model.learn_profile(cohort.features.iloc[train])
                recipe = None
                table = cohort.features.iloc[[own]]
                row = 0
            if history:
                # The model's clock starts at the landmark, so there is nothing more to condition on.
                table, row, given = history.row(), 0, None
            gate = model.gate(recipe, allowed)
            admitted = admit_with_visits(gate, table) if history else gate.admit(table)
            if problem := admitted.problems[row]:
                raise InputError(f"Subject {subject} gets no prediction: {problem}. {remedy([problem])}")
            values = table.iloc[[row]].astype(object).iloc[0]
            features = admitted.features[[row]]
            # A forest for each cause has no out-of-bag risks, but its scale is the same in every fold.
            is_by_cause = model.causes_ and not model.model.learns_causes and cohort.outcome.end is None
            risks = held_out.predicted.risk if is_by_cause else None
            found = explain_subject(model, cohort, train, features, values, times, self.plan.config.seed, given, risks)
        with styled():
            sections = subject_sections(found, held_out, times, self.result)
            if history:
                moved = history.risks(model, gate, self.plan.timeline.horizon)
                sections[1:1] = history_sections(history.visits, moved, self.result)
        count = len(np.unique(cohort.ids[train])) if history else len(train)
        source = f"Model {label} of the study {self.result.name}, fitted on {count:,} other subjects."
        if history:
            now = time_text(history.now, self.result.time_unit)
            source += f" It predicts at {now}, from the visits so far. Chances and curves count from then."
        if imputed := admitted.imputed[row]:
            gaps = [name for name in model.inputs() if pd.isna(values.get(name))]
            which = f": {listed(gaps)}" if gaps else ""
            source += f" The subject lacks {imputed:,} of the inputs. Missing ones are imputed{which}."
        self._write(path, page_html(f"Subject {subject}", source, sections))
        return SubjectPage(path, found.grade, notes + admitted.notes)

    def _page_times(self, asked: ArrayLike | None) -> Floats:
        timeline = self.plan.timeline
        if asked is None:
            return np.unique(timeline.taus.clip(max=timeline.horizon))
        if self.plan.cohort.landmarks is not None:
            raise InputError("A page about visits has the study's own times. For other times, use predict.")
        times = np.unique(as_times(asked, "--times"))
        y = self.plan.cohort.outcome
        latest = max(last_sound_time(y), timeline.horizon)
        if times[0] <= y.origin or times[-1] > latest:
            raise InputError(f"Keep --times above {y.origin:g} and at or below {latest:g}, in the study's unit.")
        return times

    def _own_row(self, subject: str) -> int:
        """Of a subject's landmark rows, the first."""
        cohort = self.plan.cohort
        rows = np.arange(len(cohort))
        if isinstance(cohort, LandmarkCohort):
            rows = np.unique(cohort.origins, return_index=True)[1]
        source = f"column {cohort.id_column!r}" if cohort.id_column else "folds.parquet"
        return int(rows[_row_of(subject, cohort.ids[rows], source)])

    def _without(self, row: int) -> tuple[Pipeline, Integers]:
        """The model of the fold that tested the row, and its training rows."""
        cohort = self.plan.cohort
        splits = self.plan.splits
        group = group_codes(len(cohort), cohort.groups)
        tested = next((split for split in splits if split.is_test[row]), splits[0])
        split = replace(tested, is_test=tested.is_test | (group == group[row]))
        return fit_task(self.plan, Task(self.candidate, split), self._tuned(tested)), split.train

    def _on_all_rows(self) -> Pipeline:
        if self.candidate.label != self.result.chosen:
            raise InputError(
                f"New subjects are explained by the saved model, {self.result.chosen}. Leave out --model, or run the "
                f"study's command again with --choose {self.candidate.label}."
            )
        return archive.load(self.result.folder / MODEL_FOLDER / PIPELINE_FILE, Pipeline)

    def _destination(self, out: Path | None, stem: str, new: DataConfig | None = None) -> Path:
        path = out or self.result.folder / EXPLANATIONS / f"{stem}.html"
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--out {path} must end in .html.")
        if name := self._own_name(path):
            reopened(self.result.folder).require_free([name])
        else:
            check_out(path, is_page_of("explain"), self.plan.config.model_dump(), new and new.model_dump())
        return path

    def _write(self, path: Path, html: str) -> None:
        """Through the ledger where it applies, so that the page is set aside with the results that it explains."""
        page = signed_page(html, "explain")
        if name := self._own_name(path):
            reopened(self.result.folder).write(name, page)
        else:
            write_whole(path, page)

    def _own_name(self, path: Path) -> str | None:
        is_within = path.parent.resolve() == (self.result.folder / EXPLANATIONS).resolve()
        return f"{EXPLANATIONS}/{path.name}" if is_within else None

    def _tuned(self, split: Split) -> dict[str, object]:
        """By the recorded hash of the settings, which a later release's defaults would not give."""
        recorded = self.result.manifest.candidates[self.candidate.label]
        path = self.result.folder / "tasks" / Task(self.candidate, split).file_name_under(recorded)
        if not path.is_file():
            raise InputError(f"The saved fits in {self.result.folder} are missing. Run the study again.")
        return archive.load(path, TaskResult).search.params


def _row_of(subject: str, ids: Array, source: str) -> int:
    matches = np.flatnonzero(ids.astype(str) == subject)
    if len(matches) != 1:
        raise InputError(
            f"{len(matches) or 'No'} subjects have the id {subject!r}. Give one that stands once in {source}."
        )
    return int(matches[0])
