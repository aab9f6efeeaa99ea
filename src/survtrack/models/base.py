"""The contract that every model keeps."""

import pkgutil
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from survtrack.core.arrays import Array, Flags, Floats, Integers, as_times, as_weights, shared_index
from survtrack.core.causes import place_of_cause
from survtrack.core.errors import BeyondFollowUpWarning, InputError
from survtrack.core.outcome import Outcome, as_outcome
from survtrack.core.stored import Stored
from survtrack.core.times.classes import TimeClasses
from survtrack.core.training import Features, TrainingSet
from survtrack.core.user_code import is_ours
from survtrack.metrics.concordance import concordance
from survtrack.metrics.curves import Curves
from survtrack.metrics.predictions import Part, Predictions, Timeline
from survtrack.models.conditioning import conditional_incidences
from survtrack.models.equation.equation import NO_EQUATION, Equation
from survtrack.models.forms import Attribution, Bagged, LinearForm
from survtrack.models.median import median_times
from survtrack.models.step import OutcomeEstimator
from survtrack.prepare.columns import as_frame
from survtrack.prepare.preparer import Preparer

_EVEN_KNOTS = 65
_EVENT_KNOTS = 256
_FINE_KNOTS = 513
_ROWS_AT_ONCE = 4000


class SurvivalModel(OutcomeEstimator):
    """Gives a risk, survival curves and restricted mean survival times from a user's raw columns.

    All that the platform asks of a model is declared here. A family writes `_fit` and `_survival`. Everything else
    has a default. One within survtrack also lists what it learns in `stored`.

    Args:
        random_state: Seeds whatever the model draws. A family declares further parameters as annotated attributes.

    Example:
        >>> model = st.make_model("cox").fit(X, y)
        >>> model.n_features_in_, model.feature_names_in_[0]
        (8, 'age')
    """

    # Ever larger budgets of a parameter, after each of which a search drops three configurations in four.
    search_rungs: ClassVar[Mapping[str, tuple[int, ...]]] = {}
    # Settings for the fit that a study saves, which change how it is computed but not its result.
    final_params: ClassVar[Mapping[str, Any]] = {}
    # If so, the model with no covariates takes its place where there is no usable column.
    needs_columns: ClassVar[bool] = True
    # Whether `linear_form` gives one, once the model is fitted.
    is_log_linear: ClassVar[bool] = False
    # Whether it is a regression on the columns that it is given, which chooses nothing by the outcomes.
    is_plain_regression: ClassVar[bool] = False
    # Whether it learns competing causes together, and writes `_incidences`. If not, it is fitted once for each.
    learns_causes: ClassVar[bool] = False

    # A step within another model has no preparer of its own.
    stored = Stored(
        "time_unit_", "follow_up_", "knots_", "substitute_", optional=["preparer_", "causes_", "is_illness_death_"]
    )
    causes_ = None  # type: tuple[str, ...] | None
    is_illness_death_ = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A user's model that overlooked intervals or delayed entry would be wrong, so it must ask for them."""
        super().__init_subclass__(**kwargs)
        if SurvivalModel in cls.__bases__ and not is_ours(cls.__module__):
            cls.takes_intervals = vars(cls).get("takes_intervals", False)
            cls.takes_entry = vars(cls).get("takes_entry", False)

    # What users call.

    def fit(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        unlabeled: Any = None,
    ) -> Self:
        """Learn to prepare the columns, and fit the model.

        Args:
            X: A data frame of any library, or an array. It may hold text and missing values.
            y: An `Outcome`, or scikit-survival's structured array.
            groups: A label for each row. Rows of one group stay together in any inner split.
            sample_weight: A weight for each row. Rows of weight 0 are ignored.
            unlabeled: The columns of `X` for further subjects, who have no outcome. Most models ignore them.

        Example:
            >>> model = st.make_model("cox").fit(X, y)
            >>> round(float(dict(zip(model.names_, model.coef_))["pnodes"]), 3)
            0.049
        """
        return self.fit_prepared(self.training_set(X, y, groups, sample_weight, unlabeled))

    def predict(self, X: Any) -> Floats:
        """Each subject's risk: higher means an earlier event. It is a score for ranking, not a probability.

        Args:
            X: The columns of training, matched by name.

        Example:
            >>> st.make_model("cox").fit(X, y).predict(X[:2]).round(2)
            array([ 0.08, -0.03])
        """
        features = self.prepare(X)
        return self.in_effect()._risk(features)

    def predict_survival(self, X: Any, times: ArrayLike, given: ArrayLike | None = None) -> Floats:
        """The chance of being free of every event after each time, as (subjects, times).

        Args:
            X: The columns of training, matched by name.
            times: Durations, or numbers in the outcome's unit. One past the training follow-up gives a warning.
            given: A time at which the subjects are known to be event-free: one for all, or one for each.

        Example:
            >>> st.make_model("cox").fit(X, y).predict_survival(X[:1], [365, 1825]).round(2)
            array([[0.92, 0.47]])
        """
        features = self.prepare(X)
        at = self._checked_times(times, "times")
        if given is None:
            return self.survival(features, at)
        return np.maximum(1 - self.incidences_given(features, at, self._checked_times(given, "given")).sum(axis=1), 0.0)

    def predict_incidence(self, X: Any, times: ArrayLike, cause: Any = None, given: ArrayLike | None = None) -> Floats:
        """The absolute risk of an event by each time, as (subjects, times). It allows for competing events.

        Args:
            X: The columns of training, matched by name.
            times: As for `predict_survival`. They count from time zero, also with `given`.
            cause: The label of a competing cause. By default, the event of interest.
            given: A time at which the subjects are known to be event-free: one for all, or one for each.

        Example:
            >>> st.make_model("cox").fit(X, y).predict_incidence(X[:1], [1825], given=365).round(2)
            array([[0.49]])
        """
        features = self.prepare(X)
        at = self._checked_times(times, "times")
        place = place_of_cause(cause, self.causes_)
        if given is None:
            return self.incidences(features, at)[:, place]
        return self.incidences_given(features, at, self._checked_times(given, "given"))[:, place]

    def predict_rmst(self, X: Any, taus: ArrayLike) -> Floats:
        """The expected event-free time up to each tau, as (subjects, taus).

        Args:
            X: The columns of training, matched by name.
            taus: Durations, or numbers in the outcome's unit. One past the training follow-up gives a warning.

        Example:
            >>> st.make_model("cox").fit(X, y).predict_rmst(X[:1], [1825]).round()
            array([[1322.]])
        """
        return self.rmst(self.prepare(X), self._checked_times(taus, "taus"))

    def predict_median(self, X: Any) -> Floats:
        """The time by which half of such subjects have had an event of any kind. Infinity if not within follow-up.

        Args:
            X: The columns of training, matched by name.

        Example:
            >>> st.make_model("cox").fit(X, y).predict_median(X[:2])
            array([1753., 1977.])
        """
        return median_times(self.survival, self.prepare(X), self.follow_up_)

    def predict_interval(self, X: Any, times: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
        """A regression model's lower and upper confidence limits for `predict_incidence`.

        Args:
            X: The columns of training, matched by name.
            times: As for `predict_survival`.
            level: The share of such intervals that should hold the true risk.

        Example:
            >>> low, high = st.make_model("cox").fit(X, y).predict_interval(X[:1], [1825])
            >>> low.round(2), high.round(2)
            (array([[0.42]]), array([[0.64]]))
        """
        features = self.prepare(X)
        at = self._checked_times(times, "times")
        return self.whole_equation().risk_interval(features, at, self.incidences(features, at)[:, 0], level)

    def summary(self) -> pd.DataFrame:
        """A regression model's terms, in the user's units.

        Returns:
            For each `term` and `cause`: its `coefficient`, `standard_error` and `p`; the exponential as `ratio`, with
            its 95% interval `low` to `high` and what it is a `ratio_of`; the `part` of the formula that it
            is from, with the joint test of that in `part_p`; and the term's `definition`.

        Example:
            >>> st.make_model("cox", formula="rcs(age, 3) + log(pnodes)").fit(X, y).summary()["term"].tolist()
            ['age', "age'", 'log(pnodes)', '(intercept)']
        """
        return self.whole_equation().summary(self.causes_)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Array:
        """Survival curves as scikit-survival gives them, so that its scorers work. Steps are at `unique_times_`.

        Args:
            X: The columns of training, matched by name.
            return_array: Give (subjects, times) in place of a function for each subject.

        Example:
            >>> curves = st.make_model("cox").fit(X, y).predict_survival_function(X[:1])
            >>> round(float(curves[0](1825)), 2)
            0.47
        """
        from survtrack.models.step_functions import step_functions

        curves = self.survival(self.prepare(X), self.unique_times_)
        return curves if return_array else step_functions(self.unique_times_, curves)

    def save(self, folder: str | Path, X: Any = None) -> None:
        """Save the fitted model, with no pickle, for `st.load_model` and `survtrack predict`.

        Args:
            folder: Where it goes. A model that was saved there before is replaced.
            X: The training columns. With them, the loaded model can better tell which new rows are unlike those.

        Example:
            >>> st.make_model("cox").fit(X, y).save("models/cox", X)
            >>> st.load_model("models/cox").predict_survival(X[:1], [1825]).round(2)
            array([[0.47]])
        """
        self._require_fit()
        # Storage builds on the models, so it is loaded by name.
        pkgutil.resolve_name("survtrack.study.results.single_model:save_single_model")(self, Path(folder), X)

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C of the risks.

        Args:
            X: The columns of training, matched by name.
            y: Those subjects' outcomes.

        Example:
            >>> round(st.make_model("cox").fit(X, y).score(X, y), 2)
            0.69
        """
        shared_index({"X": X, "y": y})
        return concordance(as_outcome(y), self.predict(X))

    def transition_ratios(self) -> pd.DataFrame:
        """For `cox` or `weibull` on illness and death, each column's hazard ratio in each of the three transitions.

        Returns:
            Columns `transition`, `feature`, `coefficient` and `standard_error` in the user's units, `hazard_ratio`
            with its 95% interval `low` to `high`, `p`, and whether the coefficient had to be `stabilised`.

        Example:
            >>> seen = st.Outcome.illness_death(0.8 * y.left, y.right, end=y.left + 99, died=X["age"] > 60)
            >>> st.make_model("cox").fit(X[["pnodes"]], seen).transition_ratios()["transition"].tolist()
            ['illness', 'death without illness', 'death after illness']
        """
        self._require_fit()
        return self.in_effect()._transition_ratios()

    @property
    def feature_names_in_(self) -> Array:
        """The columns that `fit` was given. An array's are x0, x1 and so on."""
        return np.array(self.preparer_.columns_, object)

    @property
    def unique_times_(self) -> Floats:
        """A fine grid over the training follow-up, which holds up to 256 of the event times."""
        return np.union1d(self.knots_, np.linspace(0, self.follow_up_, _FINE_KNOTS))

    @property
    def n_features_in_(self) -> int:
        return len(self.preparer_.columns_)

    # What a family writes.

    def _fit(self, data: TrainingSet) -> None:
        raise NotImplementedError

    def _survival(self, features: Features, times: Floats) -> Floats:
        raise NotImplementedError

    def _incidences(self, features: Features, times: Floats) -> Floats:
        """(subjects, causes, times). It takes the place of `_survival` and `_rmst` where causes compete."""
        raise NotImplementedError

    def _after_onset(self, features: Features, times: Floats) -> Floats:
        """(subjects, times): the cumulative hazard of death for someone who is ill, on the outcome's own clock.

        A family that sets `takes_illness_death` writes this, and `_incidences` with two causes: illness, and death
        without it. `Curves.of_transitions` gives both from three cumulative hazards on a grid.
        """
        raise NotImplementedError

    def _transition_ratios(self) -> pd.DataFrame:
        raise InputError("Only `cox` and `weibull` have these ratios, once fitted with columns to illness and death.")

    def _cumulative_hazard(self, features: Features, times: Floats) -> Floats:
        return -np.log(np.maximum(self._survival(features, times), np.finfo(float).tiny))

    def _risk(self, features: Features) -> Floats:
        return -self.spared_time(features, self.knots_[-1:])[:, 0]

    def _rmst(self, features: Features, taus: Floats) -> Floats:
        return self._area(self._survival, features, taus)

    def _area(self, curves: Callable[[Features, Floats], Floats], features: Features, taus: Floats) -> Floats:
        """By the midpoint rule, which is exact for steps at the knots."""
        widths = np.diff(self.knots_, append=np.inf)
        middles = np.append(self.knots_[:-1] + widths[:-1] / 2, self.knots_[-1])
        overlap = np.clip(taus - self.knots_[:, None], 0, widths[:, None])
        is_reached = self.knots_ <= taus.max()
        areas = [
            curves(features[start : start + _ROWS_AT_ONCE], middles[is_reached]) @ overlap[is_reached]
            for start in range(0, max(len(features), 1), _ROWS_AT_ONCE)
        ]
        return np.minimum(np.concatenate(areas), taus)

    # What a family may declare before it is fitted.

    def new_preparer(self) -> Preparer:
        return Preparer()

    def uses_unlabeled(self) -> bool:
        """Whether the model learns from subjects with no outcome. Others are not given them."""
        return False

    def check_columns(self, candidates: list[str]) -> None:
        """Refuse, before a study starts, settings that do not suit the columns that it selects among."""

    def time_classes(self, y: Outcome) -> TimeClasses | None:
        """The survival classes that it predicts, if it is a classifier."""
        return None

    def lasso_share(self) -> float | None:
        """The lasso's share in its penalty, if it follows a path of penalties."""
        return None

    # What a family may say of a fit.

    def settled_params(self) -> dict[str, Any]:
        """Parameters that make a new fit take over what this one chose by inner validation."""
        return {}

    def used_whole_budget(self) -> bool:
        """Whether a larger budget among `search_rungs` might have changed the fit."""
        return True

    def used_columns(self, names: Array) -> Flags:
        """For each prepared column that it was fitted on, whether predictions may depend on it."""
        return np.ones(len(names), bool)

    def narrowed(self, features: Features) -> Features:
        """As few of the columns as it needs to be handed."""
        return features

    def extra_predictions(self, features: Features) -> dict[str, Floats]:
        """Further columns for a table of predictions, by name."""
        return {}

    def linear_form(self) -> LinearForm | None:
        return None

    def equation(self, columns: Features) -> Equation | None:
        """If it is a regression, given the prepared columns that it was fitted on."""
        return None

    def bagged(self) -> Bagged | None:
        return None

    def exact_shap(self, features: Features, background: Floats, times: Floats | None) -> Attribution | None:
        """Of the risk, or else of survival at `times`, where the model's form spares sampling."""
        return None

    def risk_when_changed(self, features: Features) -> Callable[[Integers], Callable[[Features], Floats]]:
        """Given some columns: a function that ranks, as `predict` does, copies of `features` that differ only there."""
        return lambda _columns: self.predict

    # What the platform calls.

    def training_set(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        unlabeled: Any = None,
    ) -> TrainingSet:
        """The first half of `fit`: check its arguments, and learn `preparer_` from them."""
        shared_index({"X": X, "y": y, "groups": groups, "sample_weight": sample_weight})
        table = as_frame(X)
        outcome = replace(as_outcome(y), index=None)
        codes = None if groups is None else pd.factorize(pd.Series(np.asarray(groups)), sort=True)[0]
        if len(table) != len(outcome) or (codes is not None and len(codes) != len(outcome)):
            raise InputError(f"X has {len(table)} rows, so y and any groups must have {len(table)} too.")
        if len(table) == 1:
            raise InputError("X has 1 sample, and a model needs more.")
        weights = as_weights(sample_weight, len(outcome))
        if not weights.all():
            used = weights > 0
            codes = None if codes is None else codes[used]
            return self.training_set(table[used], outcome[used], codes, weights[used], unlabeled)
        self.preparer_ = self.new_preparer().fit(table, groups=codes)
        others = self.preparer_.transform(unlabeled) if unlabeled is not None and self.uses_unlabeled() else None
        return TrainingSet(self.preparer_.transform(table), outcome, weights, codes, unlabeled=others)

    def fit_prepared(self, data: TrainingSet) -> Self:
        """Fit as a step of another model. The `predict` methods then take `Features`."""
        self._begin_fit(data.outcome)
        if self.needs_columns and not len(data.features.names):
            self._give_way(data)
        elif data.outcome.competing is not None and not self.learns_causes:
            self._fit_each_cause(data)
        else:
            self._fit(data)
        return self

    def in_effect(self) -> SurvivalModel:
        """The model that makes the predictions: this one, or one that took its place, such as `km`."""
        return self.substitute_ or self

    def whole_equation(self) -> Equation:
        """From the user's columns to the risk. A model that is no regression raises `InputError`."""
        self._require_fit()
        columns = self.preparer_.blank_subject()
        if (equation := self.in_effect().equation(columns)) is None:
            raise InputError(NO_EQUATION)
        return equation.without_unused().bounded(columns)

    def final_step(self, features: Features) -> tuple[SurvivalModel, Features]:
        """The model in effect past any selection, and the columns that reach it."""
        return self.in_effect(), features

    def prepare(self, X: Any) -> Features:
        """The matrix that the model sees. Every `predict` method takes it in place of `X`."""
        self._require_fit()
        if isinstance(X, Features):
            return X
        return self.preparer_.transform(as_frame(X, self.preparer_.columns_, type(self).__name__))

    def survival(self, features: Features, times: Floats) -> Floats:
        """`predict_survival` without its checks."""
        if self.causes_:
            return np.maximum(1 - self.incidences(features, times).sum(axis=1), 0.0)
        return self.in_effect()._survival(features, times)

    def incidences(self, features: Features, times: Floats) -> Floats:
        """(subjects, causes, times), with the event of interest first."""
        if self.causes_:
            return self.in_effect()._incidences(features, times)
        return 1 - self.survival(features, times)[:, None, :]

    def after_onset(self, features: Features, times: Floats) -> Floats:
        """Of a model of illness and death: the cumulative hazard of death for someone who is ill."""
        return self.in_effect()._after_onset(features, times)

    def incidences_given(self, features: Features, times: Floats, given: Floats) -> Floats:
        return conditional_incidences(self.incidences, features, times, given)

    def spared(self, features: Features, times: Floats) -> Floats:
        """The chance of not having had the event of interest. With one kind of event, that is survival."""
        return 1 - self.incidences(features, times)[:, 0] if self.causes_ else self.survival(features, times)

    def spared_time(self, features: Features, taus: Floats) -> Floats:
        """The area under `spared`: tau, less the time lost to the event of interest."""
        return self._area(self.spared, features, taus) if self.causes_ else self.rmst(features, taus)

    def cumulative_hazard(self, features: Features, times: Floats) -> Floats:
        """Of a model of one kind of event."""
        return self.in_effect()._cumulative_hazard(features, times)

    def rmst(self, features: Features, taus: Floats) -> Floats:
        """`predict_rmst` without its checks."""
        return self._area(self.survival, features, taus) if self.causes_ else self.in_effect()._rmst(features, taus)

    def curves(self, features: Features, times: Floats) -> Curves:
        if not self.causes_:
            return Curves(times, self.survival(features, times))
        after_onset = self.after_onset(features, times) if self.is_illness_death_ else None
        return Curves.of_causes(times, self.incidences(features, times), after_onset)

    def predictions(self, features: Features, timeline: Timeline, parts: Collection[Part] = tuple(Part)) -> Predictions:
        """What scores are computed from. A part that is not asked for is left empty."""
        no_times = np.empty(0)
        no_columns = np.empty((len(features), 0))
        return Predictions(
            risk=self.predict(features) if Part.RISK in parts else np.full(len(features), np.nan),
            curves=self.curves(features, timeline.times) if Part.SURVIVAL in parts else Curves(no_times, no_columns),
            taus=timeline.taus if Part.RMST in parts else no_times,
            rmst=self.spared_time(features, timeline.taus) if Part.RMST in parts else no_columns,
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "substitute_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _begin_fit(self, y: Outcome) -> None:
        self.check_fit(y)
        self.time_unit_ = y.unit
        self.causes_ = y.causes
        self.is_illness_death_ = y.end is not None
        self.follow_up_ = y.follow_up
        event_times = np.unique(y.event_times)
        spaced = np.linspace(0, len(event_times) - 1, min(len(event_times), _EVENT_KNOTS)).round().astype(int)
        self.knots_: Floats = np.unique([0.0, *np.linspace(y.origin, y.follow_up, _EVEN_KNOTS), *event_times[spaced]])
        self.substitute_: SurvivalModel | None = None

    def _give_way(self, data: TrainingSet) -> None:
        """Let the model with no covariates predict in this one's place."""
        # It is a model too, so it cannot be imported first.
        from survtrack.models.marginal import KaplanMeier

        self.substitute_ = KaplanMeier().fit_prepared(data).in_effect()

    def _fit_each_cause(self, data: TrainingSet) -> None:
        from survtrack.models.by_cause import ByCause

        self.substitute_ = ByCause(model=clone(self)).fit_prepared(data)

    def _thin_knots(self, y: Outcome) -> None:
        """For a family whose curves are smooth, so that fewer knots give their area."""
        self.knots_ = np.unique([*self.knots_[::4], *np.linspace(y.origin, y.follow_up, 17)])

    def _checked_times(self, values: ArrayLike, name: str) -> Floats:
        times = as_times(values, name, self.time_unit_)
        if times.max() > self.follow_up_:
            message = f"Time {times.max():g} is past the training follow-up, which ends at {self.follow_up_:g}."
            warnings.warn(message, BeyondFollowUpWarning, stacklevel=3)
        return times
