"""The scores of two studies, on the subjects that both tested."""

import numpy as np
import pandas as pd

from survtrack.core.arrays import Integers
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.metrics.estimates import MeanScore, ScoredRows
from survtrack.metrics.metric import Metric
from survtrack.metrics.predictions import Predictions
from survtrack.metrics.truth import Truth
from survtrack.stats.paired import Estimate, corrected_t, from_subjects
from survtrack.study.results.reading import StudyResult

# The old score, the new one, and the new minus the old.
Paired = tuple[float, float, Estimate]

_KEY = ["id", "occurrence"]
_OUTCOME_COLUMNS = ("left", "right", "entry", "competing", "end", "died", "weight")
# Where fewer of either study's subjects are shared, their scores say little about the study's.
_LEAST_SHARED = 0.5


class NotComparableError(ValueError):
    """The message says why two studies' scores cannot be paired, and what would let them be."""


class BySubject:
    """Both studies' held-out predictions, scored again against one truth. Their folds need not be the same."""

    def __init__(self, old: StudyResult, new: StudyResult) -> None:
        if (old.time_unit, old.events.causes) != (new.time_unit, new.events.causes):
            raise NotComparableError("the time units or the kinds of event differ")
        self.tables = _keyed(old.predictions), _keyed(new.predictions)
        self.models = old.manifest.models, new.manifest.models
        self.subjects = _shared_subjects(*self.tables)
        outcome = Outcome.from_frame(self.subjects, old.time_unit, old.manifest.cohort.causes)
        weights = self.subjects["weight"].to_numpy() if "weight" in self.subjects else None
        self.truth = Truth(outcome, old.timeline, sampling_weights=weights)
        self.groups = pd.factorize(self.subjects["group"])[0]
        self.basis = f"paired over the {len(self.subjects):,} rows that both studies tested"
        self.is_by_centre = bool(new.manifest.config.data.split_by)
        self._splits: dict[tuple[int, str], list[ScoredRows]] = {}

    def paired(self, old_model: str, new_model: str, metric: Metric) -> Paired:
        before, after = self._scored(0, old_model), self._scored(1, new_model)
        try:
            was, now = (MeanScore.of(metric, splits, self.groups) for splits in (before, after))
        except KeyError:
            raise NotComparableError(self._other_times(metric)) from None
        if not (len(was.values) and len(now.values)):
            raise UndefinedScoreError(metric.name)
        means = was.estimate.mean, now.estimate.mean
        if len(before) == len(after) and all(
            np.array_equal(a.rows, b.rows) for a, b in zip(before, after, strict=True)
        ):
            return *means, (now - was).estimate
        if len(was.influence) != len(now.influence):
            raise NotComparableError("too few subjects were tested")
        # Other folds have no differences split by split, so the subjects alone give the interval.
        influence = now.allowance_against(was) * (now.influence - was.influence)
        return *means, from_subjects(np.array([means[1] - means[0]]), influence)

    def _scored(self, side: int, model: str) -> list[ScoredRows]:
        if (side, model) not in self._splits:
            table = self.tables[side]
            own = table[table["model"] == model]
            places = pd.MultiIndex.from_frame(self.subjects[_KEY]).get_indexer(pd.MultiIndex.from_frame(own[_KEY]))
            shared = own.assign(place=places)[places >= 0].sort_values("place")
            is_plain = self.models[side][model].is_plain_regression
            self._splits[side, model] = [
                self._split(rows["place"].to_numpy(), Predictions.from_frame(rows), is_plain)
                for _, rows in shared.groupby(["repeat", "fold"])
            ]
        return self._splits[side, model]

    def _split(self, rows: Integers, predicted: Predictions, is_plain: bool) -> ScoredRows:
        """As in the study, a centre has its own censoring weights and counts by its size."""
        if not self.is_by_centre:
            return ScoredRows(self.truth, rows, predicted, is_plain_regression=is_plain)
        own = self.truth.among(np.isin(np.arange(len(self.groups)), rows))
        return ScoredRows(own, rows, predicted, float(own.weights.sum()), is_plain)

    def _other_times(self, metric: Metric) -> str:
        timeline = self.truth.timeline
        if metric.name == "log_likelihood" or timeline.since_entry:
            return "its times follow from the outcomes, which differ. Run both studies on the same data"
        taus = ",".join(f"{tau:.10g}" for tau in timeline.taus)
        return (
            f"the studies predict at different times. Run the new one with horizon={timeline.horizon:.10g} taus={taus}"
        )


class BySplit:
    """Without predictions to score again, the same splits still pair the recorded scores."""

    basis = "paired over the splits, by the corrected t-test"

    def __init__(self, old: StudyResult, new: StudyResult) -> None:
        if old.manifest.fingerprint != new.manifest.fingerprint:
            raise NotComparableError("scores that are paired by split need the same data, splits and times")
        self.tables = [
            study.scores.set_index(["model", "metric", "repeat", "fold"]).sort_index() for study in (old, new)
        ]
        config = old.manifest.config
        per_repeat = old.manifest.splits / old.scores["repeat"].nunique()
        self.test_to_train = config.holdout / (1 - config.holdout) if config.holdout else 1 / max(per_repeat - 1, 1)

    def paired(self, old_model: str, new_model: str, metric: Metric) -> Paired:
        was = self.tables[0].loc[(old_model, metric.name), "value"]
        now = self.tables[1].loc[(new_model, metric.name), "value"]
        differences = (now - was).dropna().to_numpy()
        if not len(differences):
            raise UndefinedScoreError(metric.name)
        return was.mean(), now.mean(), corrected_t(differences, self.test_to_train)


def pairing(old: StudyResult, new: StudyResult) -> BySubject | BySplit:
    """A remote MLflow server keeps no predictions, and those at landmarks are scored in another way."""
    for study in (old, new):
        if not (study.folder / "predictions.parquet").is_file() or "landmark" in study.predictions:
            return BySplit(old, new)
    return BySubject(old, new)


def _keyed(predictions: pd.DataFrame) -> pd.DataFrame:
    """An id may have several rows, which keep their order."""
    if predictions.empty:
        raise NotComparableError("a study has no scores")
    return predictions.assign(occurrence=predictions.groupby(["model", "repeat", "id"]).cumcount())


def _shared_subjects(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Those with the same id and the same outcome."""
    columns, others = ([name for name in _OUTCOME_COLUMNS if name in table] for table in (old, new))
    if columns != others:
        raise NotComparableError("the kinds of outcome, or the weights, differ")
    was, now = (table.drop_duplicates(_KEY)[[*_KEY, *columns, "group"]] for table in (old, new))
    shared = was.drop(columns="group").merge(now, on=[*_KEY, *columns])
    if len(shared) < _LEAST_SHARED * max(len(was), len(now)):
        raise NotComparableError(
            f"of {len(was):,} and {len(now):,} tested rows, only {len(shared):,} have the same id and outcome in "
            "both. Run both studies on the same data, with the same splits"
        )
    return shared
