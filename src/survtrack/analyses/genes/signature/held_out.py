"""What a signature's held-out predictions show: risk groups, and its place among random gene sets."""

import numpy as np
import pandas as pd

from survtrack.analyses.base import ComparedStudy
from survtrack.core.arrays import Floats
from survtrack.core.errors import UndefinedScoreError
from survtrack.core.outcome import Outcome
from survtrack.core.training import TrainingSet
from survtrack.metrics.concordance import concordance
from survtrack.models.cox.cox import Cox
from survtrack.stats.risk_groups import two_groups
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan


def risk_groups(study: ComparedStudy, label: str) -> pd.DataFrame:
    """Each split's model has its own scale, so a subject's score is the mean of its ranks among those held out."""
    plan = study.plan
    ranks = [
        (pd.Series(result.predictions.risk, split.test).rank() - 0.5) / len(split.test)
        for split, result in zip(plan.splits, study.results[label], strict=True)
    ]
    score = pd.concat(ranks).groupby(level=0).mean().round(12)
    y = plan.cohort.outcome[score.index.to_numpy()]
    is_high = (score > score.median()).to_numpy()
    table = two_groups(y, is_high, plan.timeline.horizon)
    table.insert(0, "model", label)
    return table


def _prepared_split(plan: Plan, candidate: Candidate, train: np.ndarray) -> TrainingSet:
    """Every row of the cohort, prepared as the `train` rows teach."""
    cohort = plan.cohort
    preparer = candidate.pipeline.new_preparer().fit(cohort.features.iloc[train], groups=cohort.groups_of(train))
    return cohort.training_set(preparer.transform(cohort.features))


def held_out_c(y: Outcome, risk: Floats) -> float:
    try:
        return concordance(y, risk)
    except UndefinedScoreError:
        return np.nan


def against_random_sets(plan: Plan, candidate: Candidate, by_split: list[list[str]], count: int) -> pd.DataFrame:
    """Mean held-out C of the signature, as set 0, and of `count` random sets of its size in each block and split.

    Every set gets the same ridge Cox model on its genes alone. A random set is the same genes in every split.
    """
    rng = np.random.default_rng(plan.config.seed)
    scores = []
    columns = plan.cohort.features.columns
    priorities = rng.random((count, len(columns)), np.float32)
    for split, genes in zip(plan.splits, by_split, strict=True):
        if not genes:
            continue
        data = _prepared_split(plan, candidate, split.train)
        features = data.features
        signature = np.flatnonzero(np.isin(features.names, genes))
        drawn = []
        for block, size in zip(*np.unique(features.blocks[signature], return_counts=True), strict=True):
            pool = np.flatnonzero(features.is_candidate & (features.blocks == block))
            own = priorities[:, columns.get_indexer(features.sources[pool])]
            drawn.append(pool[np.argpartition(own, size - 1, axis=1)[:, :size]])
        row = []
        for chosen in [signature, *np.hstack(drawn)]:
            part = data.select(chosen)
            model = Cox(alpha=float(len(genes))).fit_prepared(part[split.train])
            row.append(held_out_c(data.outcome[split.test], model.predict(part.features[split.test])))
        scores.append(row)
    return pd.DataFrame({"model": candidate.label, "set": range(count + 1), "c_index": pd.DataFrame(scores).mean()})
