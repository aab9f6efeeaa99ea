"""A results folder, being written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from survtrack.cohort.recipe import Recipe
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.core.output.writing import csv_text, parquet_bytes, yaml_text
from survtrack.core.splits import group_codes
from survtrack.study.design.folds import fold_table
from survtrack.study.design.plan import Plan, pseudo_value_files
from survtrack.study.results import origin
from survtrack.study.results.comparison import Comparison
from survtrack.study.results.manifest import opening_manifest
from survtrack.study.results.reading import MANIFEST, OWN_FILES, at_times, read_manifest
from survtrack.study.results.saved_model import CARD_FILE, MODEL_FOLDER, PIPELINE_FILE, ModelCard, save_model
from survtrack.study.running.tasks import TaskResult

_EXTRA_MODELS = "models"


class ResultsFolder:
    def __init__(self, path: Path, plan: Plan) -> None:
        self.path, self.plan = path, plan
        self.files = OwnedFolder(path)
        self.pseudo_values = Path(plan.config.pseudo_values or path / "pseudo_values")
        self.manifest: dict[str, Any] = {}
        self.notes: list[str] = []

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Start or resume the plan's study here, and keep other processes out meanwhile."""
        if self.plan.config.pseudo_values and not self.pseudo_values.is_dir():
            raise InputError(f"There is no folder {self.pseudo_values}. Make it with `survtrack pseudo-values`.")
        with self.files.locked():
            manifest = opening_manifest(self.plan, self._origin())
            self.files.require_free([*OWN_FILES, f"{MODEL_FOLDER}/{CARD_FILE}", f"{MODEL_FOLDER}/{PIPELINE_FILE}"])
            self._write_manifest(manifest)
            folds = fold_table(self.plan.cohort, self.plan.splits)
            self.files.write("folds.parquet", parquet_bytes(folds), Sharing.LOCALLY)
            if not self.plan.config.pseudo_values:
                self.pseudo_values.mkdir(exist_ok=True)
                for name, content in pseudo_value_files(self.plan, self.pseudo_values):
                    self.files.write(f"pseudo_values/{name}", content)
            yield

    def write_tables(self, results: Mapping[str, list[TaskResult]], comparison: Comparison) -> None:
        scores, tuned, predictions = [], [], []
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
            "comparisons.csv": comparison.differences(),
        }
        for name, table in summaries.items():
            self.files.write(name, csv_text(table), Sharing.ANYWHERE)
        held_out = pd.concat(predictions, ignore_index=True) if predictions else pd.DataFrame(columns=keys)
        self.files.write("predictions.parquet", parquet_bytes(held_out), Sharing.LOCALLY)

    def write_extra_tables(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Each as Parquet, and as CSV too unless an `id` column marks it as holding a row for each subject."""
        stored = {f"tables/{name}.parquet": parquet_bytes(table) for name, table in tables.items()}
        copies = {f"tables/{name}.csv": csv_text(table) for name, table in tables.items() if "id" not in table}
        self.files.remove("tables/", keep=[*stored, *copies])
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
            recipe=model.shareable(Recipe.parsed(cohort.recipe, "The cohort's recipe")) if cohort.recipe else None,
        )
        return save_model(model, card, self.files, place)

    def write_extra_models(self, models: Mapping[str, tuple[str, Pipeline]]) -> None:
        written = []
        for name, (label, model) in models.items():
            written += self.write_model(label, model, {}, f"{_EXTRA_MODELS}/{name}")
        self.files.remove(f"{_EXTRA_MODELS}/", keep=written)

    def finish(self, chosen: str | None, failures: dict[str, str], notes: list[str]) -> None:
        if chosen is None:
            # An earlier run's model must not pass for this one's. Its task file still holds it.
            self.files.remove(f"{MODEL_FOLDER}/")
        ending = {"notes": self.plan.notes + notes + self.notes, "failures": failures, "chosen": chosen}
        self._write_manifest(self.manifest | ending)

    def _origin(self) -> dict[str, Any]:
        """That of the study which this run resumes or extends, or a new one. Other work is never overwritten."""
        if not (self.path / MANIFEST).exists():
            self.files.require_empty(but=origin.EARLIER)
            return origin.new_origin()
        earlier = read_manifest(self.path)
        has_same_code = origin.has_same_code(earlier)
        has_same_data = earlier["cohort"]["hash"] == self.plan.cohort.fingerprint
        if not has_same_data or (has_same_code and earlier["fingerprint"] != self.plan.fingerprint):
            raise InputError(f"{self.path} holds a study with other data, splits, times or seed. Give another --out.")
        self.files = origin.reopened(self.path)
        if not has_same_code:
            self.files.require_free([MANIFEST])
            self.notes.append(origin.set_aside(self.files, earlier, MANIFEST))
            return origin.new_origin()
        self._refuse_other_settings(earlier)
        return origin.resumed_origin(earlier)

    def _refuse_other_settings(self, earlier: dict[str, Any]) -> None:
        now = {candidate.label: candidate.fingerprint for candidate in self.plan.candidates}
        for label, fingerprint in earlier["candidates"].items():
            has_results = label not in earlier.get("failures", {}) and any(self.path.glob(f"tasks/{label}.*.npz"))
            if has_results and now.get(label) != fingerprint:
                change = "other settings for" if label in now else "results that this run would drop, those of"
                raise InputError(f"{self.path} holds a study with {change} {label!r}. Give another --out.")

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        self.files.write(MANIFEST, yaml_text(manifest), Sharing.ANYWHERE)

    def _prediction_rows(self, place: dict[str, Any], rows: Any, result: TaskResult) -> pd.DataFrame:
        y, timeline, predicted = self.plan.cohort.outcome[rows], self.plan.timeline, result.predictions
        known = {"left": y.left, "right": y.right, "entry": 0.0 if y.entry is None else y.entry}
        known["group"] = group_codes(len(self.plan.cohort), self.plan.cohort.groups)[rows]
        return pd.concat(
            [
                pd.DataFrame({**place, "id": self.plan.cohort.ids[rows], **known, "risk": predicted.risk}),
                at_times("survival", timeline.times, predicted.survival),
                at_times("rmst", timeline.taus, predicted.rmst),
            ],
            axis=1,
        )
