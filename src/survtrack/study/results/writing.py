"""A results folder, being written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Integers
from survtrack.core.errors import InputError
from survtrack.core.output.ownership import EARLIER, OwnedFolder, Sharing
from survtrack.core.output.writing import csv_text, marked_parquet_bytes, parquet_bytes
from survtrack.core.splits import group_codes
from survtrack.core.tables import Tables
from survtrack.study.design.folds import fold_table
from survtrack.study.design.plan import Plan, pseudo_value_files
from survtrack.study.results import origin
from survtrack.study.results.compared_models import EXTRA_MODELS
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.describing import opening_manifest
from survtrack.study.results.manifest import MANIFEST, Manifest, Origin, read_manifest
from survtrack.study.results.reading import OWN_FILES, TABLES
from survtrack.study.results.saved_model import CARD_FILE, MODEL_FOLDER, PIPELINE_FILE, ModelCard, save_model
from survtrack.study.running.tasks import TaskResult


class ResultsFolder:
    def __init__(self, path: Path, plan: Plan) -> None:
        self.path = path
        self.plan = plan
        self.files = OwnedFolder(path)
        self.pseudo_values = Path(plan.config.pseudo_values or path / "pseudo_values")
        self.notes: list[str] = []

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Start or resume the plan's study here, and keep other processes out meanwhile."""
        if self.plan.config.pseudo_values and not self.pseudo_values.is_dir():
            raise InputError(f"There is no folder {self.pseudo_values}. Make it with `survtrack pseudo-values`.")
        with self.files.locked():
            manifest = opening_manifest(self.plan, self._origin())
            self._write_manifest(manifest)
            folds = fold_table(self.plan.cohort, self.plan.splits)
            self.files.write("folds.parquet", parquet_bytes(folds), Sharing.LOCALLY)
            if not self.plan.config.pseudo_values:
                self.pseudo_values.mkdir(exist_ok=True)
                for name, content in pseudo_value_files(self.plan, self.pseudo_values):
                    self.files.write(f"pseudo_values/{name}", content)
            yield

    def write_tables(self, results: Mapping[str, list[TaskResult]], comparison: Comparison) -> None:
        scores = []
        tuned = []
        predictions = []
        for label, folds in results.items():
            for split, result in zip(self.plan.splits, folds, strict=True):
                place = {"model": label, "repeat": split.repeat, "fold": split.fold}
                scores += [(*place.values(), metric, value) for metric, value in result.scores.values.items()]
                tuned += [(*place.values(), name, str(value)) for name, value in result.search.params.items()]
                predictions.append(self._prediction_rows(place, split.test, result))
        keys = ["model", "repeat", "fold"]
        summaries = {
            "scores.csv": pd.DataFrame(scores, columns=[*keys, "metric", "value"]),
            "tuned.csv": pd.DataFrame(tuned, columns=[*keys, "parameter", "value"]),
            "summary.csv": comparison.summary(),
            "scores_by_time.csv": comparison.by_time(),
            "comparisons.csv": comparison.differences(),
        }
        for name, table in summaries.items():
            self.files.write(name, csv_text(table), Sharing.ANYWHERE)
        held_out = pd.concat(predictions, ignore_index=True) if predictions else pd.DataFrame(columns=keys)
        self.files.write("predictions.parquet", parquet_bytes(held_out), Sharing.LOCALLY)

    def write_extra_tables(self, tables: Tables) -> None:
        """Each as Parquet, and as CSV too unless it has a row for each subject."""
        stored: dict[str, bytes] = {}
        copies: dict[str, str] = {}
        for spec, table in tables.items():
            stored[f"{TABLES}/{spec.name}.parquet"] = marked_parquet_bytes(table, spec.name)
            if not spec.per_subject:
                copies[f"{TABLES}/{spec.name}.csv"] = csv_text(table)
        self.files.remove(f"{TABLES}/", keep=[*stored, *copies])
        for name, content in stored.items():
            self.files.write(name, content, Sharing.LOCALLY)
        self.files.offer(copies, Sharing.ANYWHERE)

    def write_model(self, label: str, model: Pipeline, tuned: dict[str, Any], place: str = MODEL_FOLDER) -> list[str]:
        cohort = self.plan.cohort
        model.learn_profile(cohort.features)
        card = ModelCard(
            model=label,
            tuned=tuned,
            id_column=cohort.id_column,
            time_unit=cohort.outcome.unit,
            times=self.plan.timeline.taus.clip(max=cohort.outcome.follow_up).tolist(),
            data_hash=cohort.fingerprint,
            recipe=model.shareable(cohort.recipe) if cohort.recipe else None,
        )
        return save_model(model, card, self.files, place)

    def write_extra_models(self, models: Mapping[str, tuple[str, Pipeline]]) -> None:
        written = []
        for name, (label, model) in models.items():
            written += self.write_model(label, model, {}, f"{EXTRA_MODELS}/{name}")
        self.files.remove(f"{EXTRA_MODELS}/", keep=written)

    def finish(self, chosen: str | None, failures: dict[str, str], notes: list[str]) -> None:
        if chosen is None:
            # An earlier run's model must not pass for this one's. Its task file still holds it.
            self.files.remove(f"{MODEL_FOLDER}/")
        ending = {"notes": self.plan.notes + notes + self.notes, "failures": failures, "chosen": chosen}
        self._write_manifest(self.manifest.model_copy(update=ending | {"is_finished": True}))

    def _origin(self) -> Origin:
        """That of the study which this run resumes or extends, or a new one. Other work is never overwritten."""
        if not (self.path / MANIFEST).exists():
            return self._start_without_record()
        earlier = read_manifest(self.path)
        has_same_code = origin.has_same_code(earlier)
        has_same_data = earlier.cohort.hash == self.plan.cohort.fingerprint
        if not has_same_data or (has_same_code and earlier.fingerprint != self.plan.fingerprint):
            raise InputError(f"{self.path} holds a study with other data, splits, times or seed. Give another --out.")
        self.files = origin.reopened(self.path)
        self._refuse_edited_files()
        if not has_same_code:
            self.notes.append(origin.set_aside(self.files, earlier, MANIFEST))
            return origin.new_origin()
        self._refuse_other_settings(earlier)
        return origin.resumed_origin(earlier)

    def _start_without_record(self) -> Origin:
        new = origin.new_origin()
        has_other_record = any((self.path / name).exists() for name in origin.RECORDS)
        if has_other_record or not self.files.has_written(MANIFEST):
            self.files.require_empty(but=EARLIER)
            return new
        self._refuse_edited_files()
        # Nothing says which study these came from, so they are neither reused nor replaced.
        if self.files.files():
            place = f"{EARLIER}/unrecorded-{new.id[:8]}"
            self.files.move_to(self.path / place, last=MANIFEST)
            self.notes.append(f"{MANIFEST} was gone, so nothing is reused. The earlier results are now in {place}.")
        return new

    def _refuse_edited_files(self) -> None:
        """Those that are read back. This comes before any change, so that a refusal leaves the results whole."""
        model = [f"{MODEL_FOLDER}/{CARD_FILE}", f"{MODEL_FOLDER}/{PIPELINE_FILE}"]
        others = self.files.edited(f"{TABLES}/*.parquet", f"{EXTRA_MODELS}/*")
        self.files.require_free([*OWN_FILES, *model, *others])

    def _refuse_other_settings(self, earlier: Manifest) -> None:
        now = {candidate.label: candidate.fingerprint for candidate in self.plan.candidates}
        for label, fingerprint in earlier.candidates.items():
            has_results = label not in earlier.failures and any(self.path.glob(f"tasks/{label}.*.npz"))
            if has_results and now.get(label) != fingerprint:
                change = "other settings for" if label in now else "results that this run would drop, those of"
                raise InputError(f"{self.path} holds a study with {change} {label!r}. Give another --out.")

    def _write_manifest(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.files.write(MANIFEST, manifest.as_yaml(), Sharing.ANYWHERE)

    def _prediction_rows(self, place: dict[str, Any], rows: Integers, result: TaskResult) -> pd.DataFrame:
        cohort = self.plan.cohort
        who = pd.DataFrame({**place, "id": cohort.ids[rows]})
        truth = cohort.outcome[rows].to_frame().assign(group=group_codes(len(cohort), cohort.groups)[rows])
        if cohort.landmarks is not None:
            who["landmark"] = cohort.landmarks[rows]
        if cohort.weights is not None:
            truth["weight"] = cohort.weights[rows]
        return pd.concat([who, truth, result.predictions.to_frame()], axis=1)
