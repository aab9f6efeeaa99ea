"""Arithmetic on a subject's values, held as data. Nothing but the operations listed here can ever run.

An expression is a number, ("column", name), ("level", name, label), or an operation followed by its arguments.
The calculator page evaluates the same trees.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from survtrack.core.arrays import Floats
from survtrack.core.stored import Storable
from survtrack.core.training import Features

type Expression = float | tuple[Any, ...]
# Gives the values of a "column" or a "level".
type Reader = Callable[[tuple[Any, ...]], Floats]

COLUMN = "column"
LEVEL = "level"
FUNCTIONS: Mapping[str, np.ufunc] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt,
    "abs": np.absolute, "min": np.minimum, "max": np.maximum,
}  # fmt: skip
_COMPARISONS: Mapping[str, np.ufunc] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
_ARITHMETIC: Mapping[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_OPERATIONS = {**FUNCTIONS, **_COMPARISONS, **_ARITHMETIC}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_DIGITS_KEPT = 13


@dataclass(frozen=True, eq=False)
class Term(Storable):
    """One column of a regression. `group` is the part of the formula that it is from, such as a whole spline."""

    name: str
    group: str
    expression: Expression


def evaluate(expression: Expression, read: Reader) -> Any:
    """NaN or infinite where it is undefined, as for the logarithm of 0."""
    if not isinstance(expression, tuple):
        return expression
    operation, *arguments = expression
    if operation in (COLUMN, LEVEL):
        return read(expression)
    values = [evaluate(argument, read) for argument in arguments]
    with np.errstate(all="ignore"):
        return 1.0 * _OPERATIONS[operation](*values)


def term_values(terms: list[Term], read: Reader, n_rows: int) -> Floats:
    values = np.empty((n_rows, len(terms)))
    for place, term in enumerate(terms):
        values[:, place] = evaluate(term.expression, read)
    return values


def columns_in(expression: Expression) -> list[str]:
    if not isinstance(expression, tuple):
        return []
    if expression[0] in (COLUMN, LEVEL):
        return [expression[1]]
    return list(dict.fromkeys(name for argument in expression[1:] for name in columns_in(argument)))


def substituted(expression: Expression, columns: Mapping[str, Expression]) -> Expression:
    """With other expressions in place of some columns."""
    if not isinstance(expression, tuple) or expression[0] == LEVEL:
        return expression
    if expression[0] == COLUMN:
        return columns.get(expression[1], expression)
    return (expression[0], *(substituted(argument, columns) for argument in expression[1:]))


def as_text(expression: Expression, within: int = 0) -> str:
    """As it would be written by hand. Square brackets are 1 if what they hold is true, and else 0."""
    if not isinstance(expression, tuple):
        return f"({expression:.12g})" if expression < 0 and within else f"{expression:.12g}"
    operation, *arguments = expression
    if operation == COLUMN:
        return arguments[0] if arguments[0].isidentifier() else f"`{arguments[0]}`"
    if operation == LEVEL:
        return f"[{arguments[0]} is {arguments[1]}]"
    if operation in FUNCTIONS:
        return f"{operation}({', '.join(map(as_text, arguments))})"
    left, right = arguments
    if operation in _COMPARISONS:
        return f"[{as_text(left)} {operation} {as_text(right)}]"
    binding = _BINDING[operation]
    if operation == "^":
        text = f"{as_text(left, binding + 1)}^{as_text(right, binding + 1)}"
    else:
        text = f"{as_text(left, binding)} {operation} {as_text(right, binding + 1)}"
    return f"({text})" if binding < within else text


def own_columns(values: Floats, terms: list[Term]) -> Features:
    """A matrix with a column for each term, as a model's input."""
    names = np.array([term.name for term in terms], str)
    return replace(Features.numbered(values), names=names, sources=names)


def level_name(label: str) -> str:
    return label or "missing"


def plain_terms(columns: Features) -> list[Term]:
    """A term for each prepared column: a number in the user's units, or whether a category has a level."""
    terms = []
    for name, source, is_level in zip(columns.names.tolist(), columns.sources.tolist(), columns.is_level, strict=True):
        if is_level:
            terms.append(Term(name, source, (LEVEL, source, name.removeprefix(f"{source}="))))
        else:
            terms.append(Term(name, name, (COLUMN, name)))
    return terms


def reader_of(features: Features) -> Reader:
    """Reads prepared rows in the user's units, with what is missing imputed."""
    places = {name: place for place, name in enumerate(features.names.tolist())}

    def read(leaf: tuple[Any, ...]) -> Floats:
        if leaf[0] == COLUMN:
            return _unscaled(features, places[leaf[1]])
        _, source, label = leaf
        if (name := f"{source}={label}") in places:
            return features.values[:, places[name]]
        # The reference level has no column of its own.
        return 1 - features.values[:, features.is_level & (features.sources == source)].sum(axis=1)

    return read


def _unscaled(features: Features, place: int) -> Floats:
    scale = 1.0 if features.scales is None else features.scales[place]
    origin = float(features.origins.get(features.names[place], 0.0))
    # Scaling there and back leaves a rounding error, which would put a 3 on the wrong side of `nodes > 3`.
    decimals = _DIGITS_KEPT - int(np.ceil(np.log10(max(abs(origin), scale))))
    return np.round(features.values[:, place] * scale + origin, decimals)
