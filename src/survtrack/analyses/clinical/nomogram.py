"""A nomogram: points for each column's value, and the risk that their total stands for."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from survtrack.analyses.clinical.axes import Axis, linked_columns, subject_terms, value_text
from survtrack.core.arrays import Array, Floats
from survtrack.core.tables import Tables, TableSpec
from survtrack.models.equation.equation import Equation, Predictor, Ratio

# A row for each mark. On a `line` of risk, the `points` are a total.
NOMOGRAM = TableSpec("nomogram", ["model", "cause", "line", "name", "kind", "points", "label"], per_subject=False)
# Where two causes compete, a risk takes a total for each.
NOMOGRAM_RISKS = TableSpec(
    "nomogram_risks", ["model", "stratum", "time", "points", "competing_points", "risk"], per_subject=False
)
# What a line's labels are.
LEVEL = "level"
NUMBER = "number"
RISK = "risk"
_MOST_LINES = 30
_MOST_LEVELS = 100
_MOST_STRATA = 6
_RISKS = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


@dataclass(frozen=True, eq=False)
class _Line:
    name: str
    axis: Axis
    values: Array
    points: Floats


@dataclass(frozen=True, eq=False)
class _Scale:
    """One predictor's lines. More points mean more risk, and LP = start + total points x per_point."""

    lines: list[_Line]
    start: float
    per_point: float
    most_points: float

    def linear(self, totals: Floats) -> Floats:
        return self.start + totals * self.per_point


def nomogram_tables(
    label: str, equation: Equation, axes: Mapping[str, Axis], causes: tuple[str, ...] | None, times: Floats
) -> Tables:
    """None for a model with too many lines or strata to read, or with more than two causes."""
    groups = [
        sorted((axes[name] for name in names), key=lambda axis: -len(axis.values)) for names in linked_columns(equation)
    ]
    n_lines = sum(np.prod([len(axis.few) for axis in group[1:]], dtype=float) for group in groups)
    n_levels = sum(len(axis.few) for axis in axes.values())
    if (
        n_lines > _MOST_LINES
        or n_levels > _MOST_LEVELS
        or len(equation.strata) > _MOST_STRATA
        or len(equation.predictors) > 2
    ):
        return {}
    scales = [_scale(equation, predictor, axes, groups) for predictor in equation.predictors]
    strata = [term.name for term in equation.strata] or [""]
    parts = []
    for predictor, scale in zip(equation.predictors, scales, strict=True):
        lines = [marks for line in scale.lines for marks in _marks(line)]
        if len(scales) == 1:
            lines += _risk_lines(equation, scale, strata, times[-1:] if equation.strata else times[-3:])
        cause = causes[predictor.place] if causes else None
        parts += [own.assign(cause=cause, line=number) for number, own in enumerate(lines)]
    tables = {NOMOGRAM: pd.concat(parts, ignore_index=True).assign(model=label)}
    if len(scales) == 2:
        tables[NOMOGRAM_RISKS] = _risk_grid(equation, scales, strata, times[-1]).assign(model=label)
    return tables


def _scale(equation: Equation, predictor: Predictor, axes: Mapping[str, Axis], groups: list[list[Axis]]) -> _Scale:
    sign = -1.0 if predictor.ratio is Ratio.TIME else 1.0
    typical = subject_terms(equation, axes, {})
    start = predictor.intercept + float(typical[0] @ predictor.coefficients)
    lines = []
    spans = []
    for main, *others in groups:
        values = main.values if main.is_discrete else _round_values(main)
        effects = {}
        for chosen in itertools.product(*(axis.few for axis in others)):
            given = {axis.column: value for axis, value in zip(others, chosen, strict=True)}
            condition = ", ".join(f"{name} {value_text(value)}" for name, value in given.items())
            terms = subject_terms(equation, axes, given | {main.column: values})
            effects[main.column + (f", with {condition}" if given else "")] = (
                sign * (terms - typical) @ predictor.coefficients
            )
        every = np.array(list(effects.values()))
        least = np.nanmin(every)
        start += sign * least
        spans.append(np.nanmax(every) - least)
        lines += [_Line(name, main, values, effect - least) for name, effect in effects.items()]
    unit = max(spans) / 100
    if not unit:
        return _Scale([], start, 0.0, 0.0)
    in_points = [_Line(line.name, line.axis, line.values, line.points / unit) for line in lines]
    return _Scale(in_points, start, sign * unit, sum(spans) / unit)


def _round_values(axis: Axis) -> Floats:
    """Evenly spaced round figures, and smaller ones too where most subjects are near zero."""
    low, high = axis.values[[0, -1]]
    even = MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(low, high)
    is_skewed = low >= 0 and axis.typical - low < (high - low) / 4
    powers = 10 ** (np.floor(np.log10(even[1] - even[0])) - np.arange(2 if is_skewed else 0))
    small = np.outer(powers, [1, 2, 5]).ravel()
    is_count = low % 1 == high % 1 == axis.typical % 1 == 0 and high > 5
    small = small[small >= 1] if is_count else small
    values = np.array([float(f"{value:.10g}") for value in (low, *even, *small, high)])
    return np.unique(values[(values >= low) & (values <= high)])


def _marks(line: _Line) -> Iterator[pd.DataFrame]:
    """An effect that turns back gets a line for each stretch."""
    marks = pd.DataFrame({"name": line.name, "kind": LEVEL if line.axis.is_discrete else NUMBER, "points": line.points})
    marks["label"] = [value_text(value) for value in line.values]
    marks = marks[np.isfinite(line.points)]
    if line.axis.is_discrete:
        yield marks
        return
    rises = np.diff(marks["points"]) >= 0
    turns = [0, *(np.flatnonzero(rises[1:] != rises[:-1]) + 1), len(marks) - 1]
    for first, last in itertools.pairwise(turns):
        own = marks.iloc[first : last + 1]
        yield (
            own
            if len(turns) == 2
            else own.assign(name=f"{line.name} ({own['label'].iloc[0]} to {own['label'].iloc[-1]})")
        )


def _risk_lines(equation: Equation, scale: _Scale, strata: list[str], times: Floats) -> list[pd.DataFrame]:
    totals = np.linspace(0, scale.most_points, 2001)
    lines = []
    for place, stratum in enumerate(strata):
        for time, risks in zip(times, equation.risks([scale.linear(totals)], place, times).T, strict=True):
            shown = _RISKS[(risks[0] <= _RISKS) & (risks[-1] >= _RISKS)]
            shown = shown if len(shown) > 1 else risks[[0, -1]]
            name = f"Risk by {time:g}" + (f", {stratum}" if stratum else "")
            marks = {"points": np.interp(shown, risks, totals), "label": [f"{100 * risk:.2g}%" for risk in shown]}
            lines.append(pd.DataFrame({"name": name, "kind": RISK, **marks}))
    return lines


def _risk_grid(equation: Equation, scales: list[_Scale], strata: list[str], time: float) -> pd.DataFrame:
    own, competing = (np.linspace(0, scale.most_points or 1.0, 25) for scale in scales)
    first, second = (totals.ravel() for totals in np.meshgrid(own, competing))
    linear = [scales[0].linear(first), scales[1].linear(second)]
    parts = []
    for place, stratum in enumerate(strata):
        risks = equation.risks(linear, place, np.array([time]))[:, 0]
        parts.append(pd.DataFrame({"stratum": stratum, "points": first, "competing_points": second, "risk": risks}))
    return pd.concat(parts, ignore_index=True).assign(time=time)
