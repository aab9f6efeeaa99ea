"""The terms that a formula stands for, given the training rows."""

import functools
import itertools

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, suggestion
from survtrack.core.training import Features
from survtrack.models.equation.expressions import (
    COLUMN,
    LEVEL,
    Expression,
    Term,
    as_text,
    columns_in,
    evaluate,
    level_name,
    reader_of,
)
from survtrack.models.formula.bases import Columns, basis_columns
from survtrack.models.formula.parsing import Factor, Formula

_MOST_COLUMNS = 2000


def learn_terms(formula: Formula, features: Features) -> list[Term]:
    """A column that is constant in these rows was not prepared, and its terms are left out."""
    present = set(features.sources.tolist())
    usable = [term for term in formula.terms if present.issuperset(_columns_of(term))]
    seen = {frozenset(factor.text for factor in term) for term in usable}
    terms: list[Term] = []
    for term in usable:
        texts = [factor.text for factor in term]
        # As in R, a category keeps its reference level in an interaction unless the rest is a term of its own.
        parts = [
            _columns(factor, features, is_whole=len(term) > 1 and frozenset(texts) - {factor.text} not in seen)
            for factor in term
        ]
        if len(terms) + np.prod([len(part) for part in parts], dtype=float) > _MOST_COLUMNS:
            raise InputError(f"The formula makes over {_MOST_COLUMNS:,} columns. Take out some interactions.")
        for combination in itertools.product(*parts):
            names, expressions = zip(*combination, strict=True)
            product = functools.reduce(lambda left, right: ("*", left, right), expressions)
            terms.append(Term(":".join(names), ":".join(texts), product))
    return terms


def levels_of(column: str, features: Features) -> list[str]:
    """Beginning with the reference. A number has none."""
    reference = features.origins.get(column)
    if not isinstance(reference, str):
        return []
    names = features.names[features.is_level & (features.sources == column)]
    others = [name.removeprefix(f"{column}=") for name in names.tolist()]
    return [level_name(reference), *others]


def require_defined(name: str, values: Floats) -> None:
    if count := np.count_nonzero(~np.isfinite(values)):
        raise InputError(
            f"{name} has no value for {count:,} of {len(values):,} rows. Change the formula so that it has, "
            "as log(x + 1) does where x can be 0."
        )


def _columns_of(term: list[Factor]) -> list[str]:
    return [name for factor in term for name in columns_in(factor.expression)]


def _columns(factor: Factor, features: Features, is_whole: bool) -> Columns:
    expression = factor.expression
    is_column = isinstance(expression, tuple) and expression[0] == COLUMN
    column = columns_in(expression)[0]
    if is_column and factor.basis in (None, "C") and (levels := levels_of(column, features)):
        reference = _level(column, str(factor.options.get("reference", levels[0])), levels)
        kept = [level for level in levels if is_whole or level != reference]
        return [(f"{column}={level}", (LEVEL, column, level)) for level in kept]
    _check_kinds(expression, features)
    if factor.basis is None:
        return [(column if is_column else as_text(expression), expression)]
    values = evaluate(expression, reader_of(features))
    require_defined(as_text(expression), values)
    return basis_columns(factor, values)


def _level(column: str, label: str, levels: list[str]) -> str:
    if label not in levels:
        raise InputError(f"Column {column!r} has no level {label!r} of five subjects. {suggestion(label, levels)}")
    return label


def _check_kinds(expression: Expression, features: Features) -> None:
    if not isinstance(expression, tuple):
        return
    operation, *arguments = expression
    if operation not in (COLUMN, LEVEL):
        for argument in arguments:
            _check_kinds(argument, features)
        return
    column = arguments[0]
    levels = levels_of(column, features)
    if operation == COLUMN and levels:
        raise InputError(
            f"Column {column!r} is a category, so the formula cannot compute with it. Give it on its own, or pick "
            f"a level, as in I({column} == {levels[0]!r})."
        )
    if operation == LEVEL and not levels:
        raise InputError(f"Column {column!r} holds numbers. Compare it with a number, without quotes.")
    if operation == LEVEL:
        _level(column, arguments[1], levels)
