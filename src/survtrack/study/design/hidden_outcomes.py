"""Which of a fold's training rows show their outcomes, and which subjects are unlabeled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survtrack.cohort.cohort import Cohort
from survtrack.core.arrays import Flags, Integers
from survtrack.core.errors import InputError
from survtrack.core.splits import Split, holdout, independent_events
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.config import StudyConfig

_ALL_ROWS = -1


@dataclass(frozen=True, eq=False)
class PartlyHidden(Split):
    """A split whose hidden rows are neither trained on nor tested."""

    is_hidden: Flags

    @property
    def train(self) -> Integers:
        return np.flatnonzero(~self.is_test & ~self.is_hidden)


def with_hidden_outcomes(split: Split, config: StudyConfig, cohort: Cohort) -> Split:
    """The split, less the study's share of its training outcomes: whole groups, and the same share of events."""
    if not config.hide_outcomes:
        return split
    rows = np.flatnonzero(~split.is_test)
    y = cohort.outcome[rows]
    groups = cohort.groups_of(rows)
    seed = np.random.SeedSequence([config.seed, split.repeat + 1, split.fold + 1]).generate_state(1)[0]
    parts = holdout(y, groups, config.hide_outcomes, int(seed))
    if not y.event[parts.train].any():
        raise InputError(
            f"Hiding {config.hide_outcomes:.4g} of the outcomes leaves none of a fold's "
            f"{independent_events(y, groups)} training events. Hide a smaller share."
        )
    return PartlyHidden(split.repeat, split.fold, split.is_test, np.isin(np.arange(len(cohort)), rows[parts.test]))


def final_split(config: StudyConfig, cohort: Cohort) -> Split:
    """That of the saved model, which tests no row and hides the same share as the folds that scored it."""
    return with_hidden_outcomes(Split(_ALL_ROWS, _ALL_ROWS, np.zeros(len(cohort), bool)), config, cohort)


def unlabeled_table(candidate: Candidate, cohort: Cohort, split: Split) -> pd.DataFrame | None:
    """The columns of the hidden rows and of the cohort's subjects with no outcome, if the candidate uses them."""
    if not candidate.pipeline.uses_unlabeled():
        return None
    parts = [cohort.features[split.is_hidden]] if isinstance(split, PartlyHidden) else []
    parts += [] if cohort.unlabeled is None else [cohort.unlabeled]
    return pd.concat(parts, ignore_index=True) if sum(map(len, parts)) else None


def hidden_outcome_notes(config: StudyConfig, cohort: Cohort, candidates: list[Candidate]) -> list[str]:
    learners = ", ".join(candidate.label for candidate in candidates if candidate.pipeline.uses_unlabeled())
    if config.hide_outcomes:
        return [
            f"{100 * config.hide_outcomes:.3g}% of training outcomes are hidden from every model, the saved one too."
        ]
    if learners and cohort.unlabeled is None:
        return [f"No subject is unlabeled, so {learners} cannot self-train. See --unlabeled and --hide-outcomes."]
    if not learners and cohort.unlabeled is not None:
        return ["No model here learns from the subjects with no outcome. dfsc and self_trained do."]
    return []
