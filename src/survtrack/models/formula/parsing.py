"""A formula's text, as data. formulaic expands its terms, and nothing in it is ever run as Python."""

import ast
import functools
import re
from dataclasses import dataclass
from typing import Any

from survtrack.core.errors import InputError, suggestion
from survtrack.models.equation.expressions import COLUMN, FUNCTIONS, LEVEL, Expression, columns_in

CATEGORY = "C"
# For each function that gives several columns, the options that it takes. The first may be given without its name.
BASES = {
    "rcs": ("knots",),
    "ns": ("df", "knots"),
    "cr": ("df", "knots", "constraints"),
    "bs": ("df", "knots"),
    "poly": ("degree",),
    CATEGORY: ("reference",),
}
_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_LONGEST = 5000
_MOST_TERMS = 500
_EXAMPLE = "Write one such as: rcs(age, 4) + log(nodes + 1) + grade * hormon."


@dataclass(frozen=True, eq=False)
class Factor:
    """An `expression`, or one of the `BASES` of it."""

    text: str
    expression: Expression
    basis: str | None
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Formula:
    """Each of `terms` is a product of factors."""

    terms: list[list[Factor]]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for own in term for name in columns_in(own.expression)))

    @property
    def categories(self) -> list[str]:
        """The columns that are to be read as labels, even if they hold numbers."""
        factors = [factor for term in self.terms for factor in term if factor.basis == CATEGORY]
        return [name for factor in factors for name in columns_in(factor.expression)]


@functools.lru_cache(maxsize=64)
def parse_formula(text: str) -> Formula:
    try:
        terms = [[_factor(part) for part in term] for term in _expanded(text)]
    except InputError as error:
        raise InputError(f"Formula {text[:200]!r}: {error}") from None
    except RecursionError:
        raise InputError(f"Formula {text[:200]!r} is nested too deeply. {_EXAMPLE}") from None
    return Formula(terms)


def _expanded(text: str) -> list[list[Any]]:
    """formulaic's factors for each term. A survival model has no intercept."""
    import formulaic
    from formulaic.errors import FormulaicError

    if len(text) > _LONGEST:
        raise InputError(f"it has over {_LONGEST:,} characters. List the columns under `features` instead.")
    try:
        parsed = formulaic.Formula(text.strip().removeprefix("~"), _ordering="degree")
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise InputError(f"it cannot be read ({str(error).splitlines()[0].rstrip('.')}). {_EXAMPLE}") from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError(f"give the right-hand side alone, with no ~ or | within it. {_EXAMPLE}")
    terms = [list(term.factors) for term in parsed if str(term) != "1"]
    if not 0 < len(terms) <= _MOST_TERMS:
        raise InputError(f"it has {len(terms):,} terms, and may have 1 to {_MOST_TERMS}. {_EXAMPLE}")
    return terms


def _factor(part: Any) -> Factor:
    if part.eval_method.value == "lookup":
        return Factor(part.expr, (COLUMN, part.expr), None, {})
    factor = _Reading(part.expr).factor()
    if not columns_in(factor.expression):
        raise InputError(f"{part.expr} names no column. Put arithmetic within I(), as in I(2 * age).")
    return factor


class _Reading:
    """One factor's text, read through Python's syntax tree."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.quoted: dict[str, str] = {}

    def factor(self) -> Factor:
        source = re.sub(r"`([^`]*)`", self._stand_in, self.text)
        try:
            # R's power sign binds too loosely in Python, so it is replaced before the text is parsed.
            node = ast.parse(source.replace("^", "**"), mode="eval").body
        except SyntaxError, ValueError:
            raise InputError(f"{self.text} cannot be read. Put a name with spaces or signs in `backticks`.") from None
        if not isinstance(node, ast.Call) or (basis := self._name(node.func)) not in BASES or not node.args:
            return Factor(self.text, self._expression(node), None, {})
        expression = self._expression(node.args[0])
        if basis == CATEGORY and not (isinstance(expression, tuple) and expression[0] == COLUMN):
            raise InputError(f"in {self.text}, C() takes a column's name.")
        return Factor(self.text, expression, basis, self._options(node, basis))

    def _stand_in(self, found: re.Match[str]) -> str:
        name = f"quoted_column_{len(self.quoted)}_"
        self.quoted[name] = found[1]
        return name

    def _name(self, node: ast.expr) -> str:
        """R's names may hold dots."""
        if isinstance(node, ast.Name):
            return self.quoted.get(node.id, node.id)
        if isinstance(node, ast.Attribute):
            return f"{self._name(node.value)}.{node.attr}"
        raise self._not_allowed()

    def _options(self, call: ast.Call, basis: str) -> dict[str, Any]:
        known = BASES[basis]
        given = [(known[0], value) for value in call.args[1:]] + [(own.arg or "", own.value) for own in call.keywords]
        options = {}
        for name, value in given:
            if name not in known or name in options:
                raise InputError(f"in {self.text}, {basis}() takes a column and {', '.join(known)}, each once.")
            if isinstance(value, ast.Call) and self._name(value.func) == "c":
                value = ast.List(value.args)
            try:
                options[name] = ast.literal_eval(value)
            except ValueError, TypeError:
                raise InputError(f"in {self.text}, {name} must be a number, a list of them, or quoted text.") from None
        return options

    def _expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e300:
                return float(number)
            case ast.Name() | ast.Attribute():
                return (COLUMN, self._name(node))
            case ast.UnaryOp(ast.USub(), operand):
                inner = self._expression(operand)
                return ("*", -1.0, inner) if isinstance(inner, tuple) else -inner
            case ast.Compare(column, [ast.Eq() | ast.NotEq() as operator], [ast.Constant(str(label))]):
                level = (LEVEL, self._name(column), label)
                return level if isinstance(operator, ast.Eq) else ("-", 1.0, level)
            case ast.BinOp(left, kind, right) | ast.Compare(left, [kind], [right]) if type(kind) in _OPERATORS:
                return (_OPERATORS[type(kind)], self._expression(left), self._expression(right))
            case ast.Call(function, arguments, []):
                return self._call(self._name(function).removeprefix("np."), arguments)
        raise self._not_allowed()

    def _call(self, name: str, arguments: list[ast.expr]) -> Expression:
        if name == "strata":
            raise InputError("give strata as a setting beside the formula, as in `strata: centre`.")
        if name in BASES:
            raise InputError(f"in {self.text}, {name}() takes a column and must come outermost, as in rcs(log(x), 4).")
        if name != "I" and name not in FUNCTIONS:
            raise InputError(f"there is no function {name!r}. {suggestion(name, [*BASES, 'I', *FUNCTIONS])}")
        wanted = 1 if name == "I" else FUNCTIONS[name].nin
        if len(arguments) != wanted:
            raise InputError(f"in {self.text}, {name}() takes {'one argument' if wanted == 1 else 'two arguments'}.")
        values = [self._expression(argument) for argument in arguments]
        return values[0] if name == "I" else (name, *values)

    def _not_allowed(self) -> InputError:
        functions = ", ".join([*BASES, "I", *FUNCTIONS])
        return InputError(f"{self.text} is not allowed. Use columns, numbers, arithmetic, comparisons and {functions}.")
