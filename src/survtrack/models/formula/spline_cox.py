"""Cox regression in which no measured column is forced to act in a straight line."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat

from survtrack.core.arrays import Floats
from survtrack.core.space import Dimension
from survtrack.core.training import TrainingSet
from survtrack.models.base import SurvivalModel
from survtrack.models.cox.cox import Cox
from survtrack.models.equation.expressions import COLUMN, Term, evaluate, plain_terms, reader_of
from survtrack.models.formula.bases import natural_spline, quantile_knots
from survtrack.models.formula.with_terms import WithTerms

_FEWEST_VALUES = 10
_EVENTS_PER_TERM = 10
# Every term is a column of a dense matrix with a row for each term.
_MOST_TERMS = 300


class SplineCox(WithTerms):
    """Cox regression with a restricted cubic spline for each measured column.

    A clinical number with ten values or more gets `knots` knots, at Harrell's quantiles of the training rows. It gets
    fewer, down to a straight line, where there would be under ten events for each term. `alpha` is as for `cox`.
    """

    search_space: ClassVar[Mapping[str, Dimension]] = {"knots": [3, 4, 5], "alpha": [0.0, 10.0, 100.0]}

    knots: Annotated[int, Field(ge=3, le=7)] = 4
    alpha: NonNegativeFloat = 0.0

    def _inner(self) -> SurvivalModel:
        return Cox(alpha=self.alpha)

    def _fit(self, data: TrainingSet) -> None:
        if len(data.features.names) > _MOST_TERMS and not self.strata:
            self.substitute_ = self._inner().fit_prepared(data).in_effect()
        else:
            super()._fit(data)

    def _terms(self, data: TrainingSet) -> list[Term]:
        read = reader_of(data.features)
        genes = set(data.features.names[data.features.is_omics].tolist())
        straight = [term for term in plain_terms(data.features) if term.group != self.strata]
        numbers = [term for term in straight if term.expression == (COLUMN, term.name) and term.name not in genes]
        values = {term: evaluate(term.expression, read) for term in numbers}
        measured = {term: own for term, own in values.items() if len(np.unique(own)) >= _FEWEST_VALUES}
        spare_terms = int(data.outcome.event.sum()) // _EVENTS_PER_TERM - len(straight)
        count = min(self.knots, 2 + spare_terms // max(len(measured), 1))
        terms = []
        for term in straight:
            if term in measured and count >= 3:
                columns = natural_spline(term.expression, _round_knots(measured[term], count))
                terms += [Term(name, term.group, expression) for name, expression in columns]
            else:
                terms.append(term)
        return terms


def _round_knots(values: Floats, count: int) -> Floats:
    """They are printed in the equation, and should be no one subject's value to the last digit."""
    knots = quantile_knots(values, count)
    closest = np.diff(knots).min(initial=np.ptp(values))
    return np.unique(np.round(knots, 1 - int(np.floor(np.log10(closest)))))
