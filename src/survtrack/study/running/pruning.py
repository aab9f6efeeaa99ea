"""When a trial has fallen so far behind that its remaining inner folds are not worth fitting."""

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState


class RunningMeanPruner(optuna.pruners.BasePruner):
    """Prunes a trial whose mean over the folds so far is worse than the finished trials' median on the same folds.

    Optuna's `MedianPruner` judges a trial by its best step, so one easy fold would shield it from then on.
    """

    def __init__(self, n_startup_trials: int) -> None:
        self.n_startup_trials = n_startup_trials

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        finished = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        step = trial.last_step
        if step is None or len(finished) < self.n_startup_trials:
            return False
        lead = trial.intermediate_values[step] - np.median([other.intermediate_values[step] for other in finished])
        return bool(lead > 0 if study.direction == optuna.study.StudyDirection.MINIMIZE else lead < 0)
