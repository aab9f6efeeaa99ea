"""A results folder, being written."""

import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.files import write_csv, write_parquet, write_whole
from survtrack.core.splits import group_codes
from survtrack.study.claims import locked, require_empty
from survtrack.study.comparison import Comparison
from survtrack.study.folds import fold_table
from survtrack.study.manifest import opening_manifest
from survtrack.study.plan import Plan, write_pseudo_values
from survtrack.study.results import MANIFEST, at_times, read_manifest
from survtrack.study.saved_model import MODEL_FOLDER, SavedModel
from survtrack.study.tasks import TaskResult

_EXTRA_MODELS = "models"


class ResultsFolder:
    def __init__(self, path: Path, plan: Plan) -> None:
        self.path, self.plan = path, plan
        self.tasks = path / "tasks"
        self.pseudo_values = Path(plan.config.pseudo_values or path / "pseudo_values")
        self.manifest: dict[str, Any] = {}

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Start or resume the plan's study here, and keep other processes out meanwhile."""
        if self.plan.config.pseudo_values and not self.pseudo_values.is_dir():
            raise InputError(f"There is no folder {self.pseudo_values}. Make it with `survtrack pseudo-values`.")
        with locked(self.path):
            self._write_manifest(opening_manifest(self.plan, self._study_id()))
            for draft in self.path.rglob(".*.part"):
                draft.unlink()
            write_parquet(self.path / "folds.parquet", fold_table(self.plan.cohort, self.plan.splits))
            if not self.plan.config.pseudo_values:
                write_pseudo_values(self.plan, self.pseudo_values)
            yield

    def write_tables(self, results: Mapping[str, list[TaskResult]], comparison: Comparison) -> None:
        places = [
            ({"model": label, "repeat": split.repeat, "fold": split.fold}, split.test, result)
            for label, folds in results.items()
            for split, result in zip(self.plan.splits, folds, strict=True)
        ]
        keys = ["model", "repeat", "fold"]
        scores = [(*at.values(), *item) for at, _, result in places for item in result.scores.values.items()]
        tuned = [(*at.values(), k, str(v)) for at, _, result in places for k, v in result.search.params.items()]
        write_csv(self.path / "scores.csv", pd.DataFrame(scores, columns=[*keys, "metric", "value"]))
        write_csv(self.path / "tuned.csv", pd.DataFrame(tuned, columns=[*keys, "parameter", "value"]))
        write_csv(self.path / "summary.csv", comparison.summary())
        write_csv(self.path / "comparisons.csv", comparison.differences())
        predictions = [self._prediction_rows(*place) for place in places] or [pd.DataFrame(columns=keys)]
        write_parquet(self.path / "predictions.parquet", pd.concat(predictions, ignore_index=True))

    def write_extra_tables(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Each as Parquet, and as CSV too unless an `id` column marks it as holding a row for each subject."""
        folder = self.path / "tables"
        shutil.rmtree(folder, ignore_errors=True)
        for name, table in tables.items():
            write_parquet(folder / f"{name}.parquet", table)
            if "id" not in table:
                write_csv(folder / f"{name}.csv", table)

    def write_model(self, label: str, model: Pipeline, tuned: dict[str, Any], place: str = MODEL_FOLDER) -> None:
        cohort = self.plan.cohort
        card = {
            "model": label,
            "tuned": tuned,
            "id_column": cohort.id_column,
            "time_unit": cohort.outcome.unit,
            "times": self.plan.timeline.taus.clip(max=cohort.outcome.follow_up).tolist(),
            "data_hash": cohort.fingerprint,
            "recipe": cohort.recipe,
        }
        SavedModel(model, card).save(self.path / place)

    def write_extra_models(self, models: Mapping[str, tuple[str, Pipeline]]) -> None:
        shutil.rmtree(self.path / _EXTRA_MODELS, ignore_errors=True)
        for name, (label, model) in models.items():
            self.write_model(label, model, {}, f"{_EXTRA_MODELS}/{name}")

    def finish(self, chosen: str | None, failures: dict[str, str], notes: list[str]) -> None:
        if chosen is None:
            # An earlier run's model must not pass for this one's. Its task file still holds it.
            shutil.rmtree(self.path / MODEL_FOLDER, ignore_errors=True)
        self._write_manifest(self.manifest | {"notes": self.plan.notes + notes, "failures": failures, "chosen": chosen})

    def _study_id(self) -> str:
        """The id of the study that this run resumes or extends, or a new one. Other work is never overwritten."""
        if not (self.path / MANIFEST).exists():
            require_empty(self.path)
            return uuid.uuid4().hex
        earlier = read_manifest(self.path)
        if earlier.get("fingerprint") != self.plan.fingerprint:
            raise InputError(
                f"{self.path} holds a study with other data, splits, times, seed or version. Give another --out."
            )
        now = {candidate.label: candidate.fingerprint for candidate in self.plan.candidates}
        for label, fingerprint in earlier["candidates"].items():
            has_results = label not in earlier.get("failures", {}) and any(self.tasks.glob(f"{label}.*.npz"))
            if has_results and now.get(label) != fingerprint:
                change = "other settings for" if label in now else "results that this run would drop, those of"
                raise InputError(f"{self.path} holds a study with {change} {label!r}. Give another --out.")
        return earlier["id"]

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        self.manifest = manifest
        write_whole(self.path / MANIFEST, yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True))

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
