"""A model that is fitted on terms, such as splines, in place of the columns themselves."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.base import clone

from survtrack.core.arrays import Array, Flags
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.stored import Stored
from survtrack.core.training import Features, TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.cox.cox import Cox
from survtrack.models.cox.stratified import StratifiedCox
from survtrack.models.equation.equation import Equation
from survtrack.models.equation.expressions import COLUMN, LEVEL, Term, own_columns, plain_terms, reader_of, term_values
from survtrack.models.formula.design import Design
from survtrack.models.formula.parsing import parse_formula
from survtrack.models.formula.terms import learn_terms, levels_of
from survtrack.models.wrapper import Wrapper


class WithTerms(Wrapper):
    """Takes the prepared columns, so that the gate and every explanation speak of the user's own.

    A subclass says which terms there are, and what is fitted on them. `strata` names a prepared category.
    """

    learns_causes: ClassVar[bool] = True

    strata: str | None = None

    # None is there where another model took its place.
    stored = Stored(optional=["design_", "strata_", "is_used_", "model_"])

    def _terms(self, data: TrainingSet) -> list[Term]:
        raise NotImplementedError

    def _inner(self) -> SurvivalModel:
        raise NotImplementedError

    def refusal(self, y: Outcome) -> str | None:
        if y.end is not None:
            return "illness seen at visits, with death, together with a formula, splines or strata"
        if self.strata and y.has_intervals:
            return "interval-censored outcomes together with strata"
        return self._inner().refusal(y)

    def holds_training_rows(self) -> bool:
        return self.model_.holds_training_rows()

    def used_whole_budget(self) -> bool:
        return self.model_.used_whole_budget()

    def used_columns(self, names: Array) -> Flags:
        return self.is_used_

    def equation(self, columns: Features) -> Equation | None:
        terms = self.design_.terms
        inner = self.model_.equation(own_columns(np.empty((0, len(terms))), terms))
        if inner is None:
            return None
        in_terms = inner.rewritten(terms, self.design_.centre, self.design_.mixing)
        return replace(in_terms, strata=self.strata_).after(self._handed_on)

    def _fit(self, data: TrainingSet) -> None:
        features = data.features
        levels = levels_of(self.strata, features) if self.strata else []
        if self.strata and not levels and self.strata in features.sources:
            raise InputError(f"Strata need labels, and {self.strata!r} holds numbers. Make it a category.")
        self.strata_ = [Term(level, self.strata or "", (LEVEL, self.strata, level)) for level in levels]
        self.design_ = Design.learn(self._terms(data), features)
        used = [*self.design_.sources, self.strata or ""]
        self.is_used_ = np.isin(features.sources, used) | np.isin(features.names, used)
        model = self._inner()
        if levels:
            model = StratifiedCox(n_strata=len(levels), alpha=model.get_params()["alpha"])
        own = TrainingSet(self._handed_on(features), data.outcome, data.weights, data.groups)
        self.model_ = model.fit_prepared(own).in_effect()

    def _handed_on(self, features: Features) -> Features:
        """Any strata's indicators come last."""
        matrix = self.design_.transform(features)
        if not self.strata_:
            return matrix
        values = np.hstack((matrix.values, term_values(self.strata_, reader_of(features), len(features))))
        return own_columns(values, self.design_.terms + self.strata_)

    def _wrapped(self) -> SurvivalModel:
        return self.model_


class Specified(WithTerms):
    """Any model on the terms of a `formula`. Without one, every column but that of the strata is a term."""

    model: SurvivalModel
    formula: str | None = None

    def _terms(self, data: TrainingSet) -> list[Term]:
        if self.formula is None:
            return [term for term in plain_terms(data.features) if term.group != self.strata]
        return learn_terms(parse_formula(self.formula), data.features)

    def _inner(self) -> SurvivalModel:
        return clone(self.model)


def specified(model: SurvivalModel, formula: str | None, strata: str | None) -> SurvivalModel:
    """`model`, with a formula or strata if there are any."""
    if formula is None and strata is None:
        return model
    if isinstance(model, WithTerms):
        if formula is not None:
            raise InputError("`spline_cox` makes its own terms. For a formula, use `cox`, with rcs() for splines.")
        return clone(model).set_params(strata=strata)
    if strata is not None and not isinstance(model, Cox):
        raise InputError("Only `cox` and `spline_cox` take strata. Use one of them, or make the column a term.")
    if (
        formula is not None
        and strata is not None
        and any([factor.expression for factor in term] == [(COLUMN, strata)] for term in parse_formula(formula).terms)
    ):
        raise InputError(
            f"{strata!r} has a baseline for each level, so it can have no effect of its own. Take it out of the "
            f"formula. For an effect that differs between strata, write age + age:{strata}."
        )
    return Specified(model=model, formula=formula, strata=strata)
