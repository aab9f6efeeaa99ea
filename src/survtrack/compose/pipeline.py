"""Preparation, selectors and a model as one estimator, so that all of them learn from the same rows."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from survtrack.cohort.recipe import Recipe
from survtrack.compose.formula_gate import FormulaGate
from survtrack.compose.gate.allowances import Allowances
from survtrack.compose.gate.gate import Gate
from survtrack.core.arrays import Array, Flags, Floats, Integers
from survtrack.core.cache import cached, fingerprint
from survtrack.core.errors import InputError, suggestion
from survtrack.core.outcome import Outcome
from survtrack.core.settings import Several
from survtrack.core.space import Dimension
from survtrack.core.stored import Stored
from survtrack.core.tables import Records, TableSpec
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.equation.equation import Equation
from survtrack.models.formula.parsing import parse_formula
from survtrack.models.formula.with_terms import Specified, specified
from survtrack.models.step import OutcomeEstimator
from survtrack.models.wrapper import Wrapper
from survtrack.prepare.preparer import Preparer
from survtrack.prepare.profile import Profile
from survtrack.selection.base import Selector

_ROWS_FOR_MEDIAN = 2000

SELECTED = TableSpec("selected", ["feature"], per_subject=False)


class Pipeline(Wrapper):
    """`set_params` takes the model's parameters by their own names, and a selector's as `name__parameter`.

    The preparer's are `preparer__parameter`. `random_state`, if set, seeds every step.

    The model gets the terms of any `formula`, or else any `features`, and a baseline for each level of `strata`.
    One with a formula, or that `is_fixed`, is fitted as it is written: a search adds no ridge penalty unasked.
    """

    needs_columns: ClassVar[bool] = False
    learns_causes: ClassVar[bool] = True

    model: SurvivalModel
    selectors: tuple[tuple[str, Selector], ...] = ()
    preparer: Preparer
    formula: str | None = None
    features: Several[str] | tuple[str, ...] = ()
    strata: str | None = None
    is_fixed: bool = False

    # The last two are there only in a pipeline that prepares its own columns, and in one that a study saves.
    stored = Stored("selectors_", "kept_", "kept_names_", "model_", optional=["median_risk_", "profile_"])
    _gate = None
    profile_ = None

    def steps(self) -> dict[str, OutcomeEstimator]:
        """Each step under the prefix of its parameters."""
        return {f"{name}__": selector for name, selector in self.selectors} | {"": self.model}

    def space(self) -> dict[str, Dimension]:
        space = {at + name: values for at, step in self.steps().items() for name, values in step.search_space.items()}
        if (self.formula or self.is_fixed) and self.model.get_params(deep=False).get("alpha") == 0:
            space.pop("alpha", None)
        return space

    def shortcuts(self) -> dict[str, Any]:
        return {at + name: value for at, step in self.steps().items() for name, value in step.search_shortcuts.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = super().get_params(deep=False)
        if not deep:
            return own
        steps = {"preparer__": self.preparer, **self.steps()}
        return {at + name: value for at, step in steps.items() for name, value in step.get_params(False).items()} | own

    def set_params(self, **params: Any) -> Self:
        steps = {"preparer": self.preparer, "": self.model, **dict(self.selectors)}
        known = self.get_params()
        for key, value in params.items():
            if key not in known:
                raise InputError(f"There is no parameter {key!r}. {suggestion(key, list(known))}")
            prefix, _, name = key.rpartition("__")
            if prefix not in steps:  # It is a step of a user's own pipeline.
                prefix, name = "", key
            owner = self if key in self.get_params(deep=False) else steps[prefix]
            owner.assign(name, value)
        return self

    def refusal(self, y: Outcome) -> str | None:
        """Selectors see the event of interest alone."""
        refusals = [selector.refusal(y.of_cause(0)) for _, selector in self.selectors]
        return next(filter(None, [*refusals, self.specified_model().refusal(y)]), None)

    def new_preparer(self) -> Preparer:
        """One that reads only the columns that are named, so that new tables need no others."""
        preparer = clone(self.preparer)
        categories = parse_formula(self.formula).categories if self.formula else []
        categories += [self.strata] if self.strata else []
        if categories:
            preparer.set_params(categorical=(*preparer.categorical, *categories))
        if self.formula or self.features:
            preparer.set_params(only=tuple(self.named_columns()))
        return preparer

    def named_columns(self) -> list[str]:
        names = parse_formula(self.formula).columns if self.formula else list(self.features)
        return list(dict.fromkeys([*names, self.strata] if self.strata else names))

    def specified_model(self) -> SurvivalModel:
        """The model, with any formula and strata."""
        if self.formula is not None and self.features:
            raise InputError("`formula` and `features` both say which columns the model has. Keep one.")
        if self.selectors and (self.formula or self.strata):
            raise InputError("A formula or strata cannot follow a selector. Take the selector out, or use `features`.")
        return specified(self.model, self.formula, self.strata)

    def uses_unlabeled(self) -> bool:
        return self.model.uses_unlabeled()

    def fit(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        unlabeled: Any = None,
    ) -> Self:
        data = self.training_set(X, y, groups, sample_weight, unlabeled)
        self.fit_prepared(data)
        self.preparer_.need_only(self.inputs())
        step = math.ceil(len(data) / _ROWS_FOR_MEDIAN)
        # Above this, a subject of any later cohort counts as high-risk.
        self.median_risk_ = float(np.median(self.predict(data.features[::step])))
        return self

    @property
    def names_(self) -> Array:
        """The prepared columns that reach the model."""
        return self.kept_names_

    @property
    def coef_(self) -> Floats:
        """For each of `names_`, the log hazard ratio in the user's units, if the model has one."""
        if self.formula or self.strata:
            raise AttributeError("The coefficients are those of terms, not of columns. Call summary().")
        if not self.model.is_log_linear or (self.causes_ and not self.model.learns_causes):
            raise AttributeError(f"{type(self.model).__name__} has no coefficients")
        form = self.model_.linear_form()
        return np.zeros(len(self.names_)) if form is None else form.coef

    def learn_profile(self, table: pd.DataFrame) -> None:
        """Note what the training rows in `table` look like, for a gate to go by."""
        self.profile_ = Profile.learn(self.preparer_, self.inputs(), table)

    def known_profile(self) -> Profile:
        return self.profile_ or Profile.guess(self.preparer_, self.inputs())

    def gate(self, recipe: Recipe | None, allowed: Allowances) -> Gate:
        profile = self.known_profile()
        gate = Gate(self.preparer_, profile, self.predict, self.median_risk_, recipe, allowed)
        if isinstance(self.model_, Specified):
            return FormulaGate(**vars(gate), undefined=self.model_.design_.problems)
        return gate

    def guard(self, recipe: Recipe | None, allowed: Allowances) -> Gate:
        """From now on, take only rows that pass the gate."""
        self._gate = self.gate(recipe, allowed)
        return self._gate

    def shareable(self, recipe: Recipe) -> Recipe:
        """The recipe with only those labels that this model has, none of which is rare."""
        known = {name: category.labels for name, category in self.preparer_.categories_.items()}
        return recipe.model_copy(update={"levels": {name: known.get(name, []) for name in recipe.levels}})

    def inputs(self) -> list[str]:
        """The user's columns on which predictions depend."""
        return list(dict.fromkeys(self.preparer_.sources_[self.used()].tolist()))

    def prepare(self, X: Any) -> Features:
        if self._gate is None or isinstance(X, Features):
            return super().prepare(X)
        return self._gate.admit(X).require_all()

    def used(self) -> Integers:
        """The places of the prepared columns on which predictions depend."""
        return self.kept_[self.model_.used_columns(self.kept_names_)]

    def used_columns(self, names: Array) -> Flags:
        return np.isin(np.arange(len(names)), self.used())

    def used_whole_budget(self) -> bool:
        return self.model_.used_whole_budget()

    def equation(self, columns: Features) -> Equation | None:
        inner = self.model_.equation(self.selected(columns))
        return None if inner is None else inner.after(self.selected)

    def final_step(self, features: Features) -> tuple[SurvivalModel, Features]:
        return self.model_.final_step(self.selected(features))

    def holds_training_rows(self) -> bool:
        steps: list[Preparer | OutcomeEstimator] = [self.preparer_, *self.selectors_.values(), self.model_]
        return any(step.holds_training_rows() for step in steps)

    def _fit(self, data: TrainingSet) -> None:
        # A new fit is not what any earlier gate was set for.
        self._gate = self.profile_ = None
        self.selectors_, self.kept_ = self._fit_selectors(data)
        self.kept_names_ = data.features.names[self.kept_]
        if self.selectors:
            data = replace(data.select(self.kept_), reselect=partial(self._reselect, data))
        model = specified(self._seeded(self.model), self.formula, self.strata)
        self.model_: SurvivalModel = model.fit_prepared(data).in_effect()

    def _fit_selectors(self, data: TrainingSet) -> tuple[dict[str, Selector], Integers]:
        fitted = {}
        kept = np.arange(len(data.features.names))
        for name, selector in self.selectors:
            fitted[name] = step = self._seeded(selector).fit_prepared(data.of_cause(0))
            data = data.select(step.support_)
            kept = kept[step.support_]
        return fitted, kept

    def _reselect(self, data: TrainingSet, rows: Integers) -> Features:
        def kept() -> Integers:
            return self._fit_selectors(data[rows])[1]

        settings = [(type(selector).__name__, selector.get_params()) for _, selector in self.selectors]
        key = fingerprint(settings, self.random_state, data.fingerprint, data.features.names, rows)
        return data.features.select(kept() if self.random_state is None else cached(key, kept))

    def _seeded[Step: OutcomeEstimator](self, step: Step) -> Step:
        return clone(step).set_params(**({} if self.random_state is None else {"random_state": self.random_state}))

    def selected(self, features: Features) -> Features:
        """The prepared columns that reach `model_`."""
        return features.select(self.kept_) if self.selectors else features

    def records(self) -> Records:
        """Those of every step that had columns to learn from, and the columns that any selectors kept."""
        records = SELECTED.record(feature=self.kept_names_) if self.selectors else {}
        for selector in self.selectors_.values():
            if selector.had_choice_:
                records |= selector.records()
        return records | self.model_.records()

    def extra_predictions(self, features: Features) -> dict[str, Floats]:
        return self.model_.extra_predictions(self.selected(features))

    def _wrapped(self) -> SurvivalModel:
        return self.model_

    def _handed_on(self, features: Features) -> Features:
        return self.selected(features)

    def _transition_ratios(self) -> pd.DataFrame:
        return self.model_.transition_ratios()
