"""Terms as the matrix that a model is fitted on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survtrack.core.arrays import Array, Floats
from survtrack.core.errors import InputError
from survtrack.core.stored import Storable
from survtrack.core.training import Features
from survtrack.models.equation.expressions import LEVEL, Term, columns_in, own_columns, reader_of, term_values
from survtrack.models.formula.terms import require_defined
from survtrack.prepare.scaling import robust_centre_and_scale

# What is left of a column that only repeats others is rounding error.
_LEAST_OWN_SHARE = 1e-9


@dataclass(frozen=True, eq=False)
class Design(Storable):
    """The matrix is (terms - centre) x mixing.

    `mixing` takes from a spline's curve its straight line, and from an interaction its main effects. The model is the
    same, but nearly equal columns no longer pass for repeats, and a penalty shrinks it towards the simpler one.
    """

    terms: list[Term]
    centre: Floats
    mixing: Floats

    @classmethod
    def learn(cls, terms: list[Term], features: Features) -> Self:
        values = term_values(terms, reader_of(features), len(features))
        for term, column in zip(terms, values.T, strict=True):
            require_defined(term.name, column)
        varies = np.ptp(values, axis=0) > 0
        terms = [term for term, is_kept in zip(terms, varies, strict=True) if is_kept]
        centre = values[:, varies].mean(axis=0)
        return cls(terms, centre, _mixing(terms, values[:, varies] - centre))

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in columns_in(term.expression)))

    def problems(self, features: Features) -> Array:
        """For each row, which term has no value, or ""."""
        is_undefined = ~np.isfinite(term_values(self.terms, reader_of(features), len(features)))
        problems = np.full(len(features), "", object)
        for row in np.flatnonzero(is_undefined.any(axis=1)):
            problems[row] = f"the formula's {self.terms[is_undefined[row].argmax()].group} has no value"
        return problems

    def transform(self, features: Features) -> Features:
        values = term_values(self.terms, reader_of(features), len(features))
        if not np.isfinite(values).all():
            problems = self.problems(features)
            row = np.flatnonzero(problems != "")[0]
            raise InputError(f"In data row {row + 1}, {problems[row]}. Correct the row, or change the formula.")
        # Unlike a matrix product, this gives equal rows exactly equal values, so that they count as ties.
        return own_columns(np.einsum("ij,jk->ik", values - self.centre, self.mixing), self.terms)


def _mixing(terms: list[Term], centred: Floats) -> Floats:
    spreads = centred.std(axis=0)
    matrix = centred / spreads
    mixing = np.diag(1 / spreads)
    sources = [set(columns_in(term.expression)) for term in terms]
    for place, term in enumerate(terms):
        simpler = [other for other in range(place) if sources[other] <= sources[place]]
        is_level = isinstance(term.expression, tuple) and term.expression[0] == LEVEL
        if simpler and not is_level:
            fitted = np.linalg.lstsq(matrix[:, simpler], matrix[:, place])[0]
            rest = matrix[:, place] - matrix[:, simpler] @ fitted
            if rest.std() > _LEAST_OWN_SHARE:
                matrix[:, place] = rest / rest.std()
                mixing[:, place] = (mixing[:, place] - mixing[:, simpler] @ fitted) / rest.std()
        else:
            # As the preparer would scale it, so that a penalty means the same with a formula and without.
            scale = robust_centre_and_scale(matrix[:, [place]])[1][0]
            matrix[:, place] /= scale
            mixing[:, place] /= scale
    return mixing
