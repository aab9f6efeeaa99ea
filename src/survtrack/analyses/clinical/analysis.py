"""The equation, effect curves and nomogram of each regression that a study saves."""

from collections import defaultdict
from typing import ClassVar

import pandas as pd

from survtrack.analyses.base import ComparedStudy, ModelAnalysis
from survtrack.analyses.clinical.axes import column_axes
from survtrack.analyses.clinical.effect_figures import effect_pictures
from survtrack.analyses.clinical.effects import EFFECTS, effects_table
from survtrack.analyses.clinical.nomogram import NOMOGRAM, NOMOGRAM_RISKS, nomogram_tables
from survtrack.analyses.clinical.nomogram_figures import nomogram_picture, risk_chart
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError
from survtrack.core.tables import Tables, TableSpec
from survtrack.models.equation.equation import Equation
from survtrack.report.blocks import Block, Headline, Section
from survtrack.report.equation import equation_blocks
from survtrack.study.design.plan import Plan
from survtrack.study.results.published import BASELINE, EQUATION, INPUTS, baseline_table, equation_table, inputs_table
from survtrack.study.results.reading import StudyResult

_MOST_COLUMNS_DRAWN = 21


class ModelEquation(ModelAnalysis):
    """A regression's equation, baseline, effect curves and nomogram: all it takes to work out a risk by hand.

    By default it is of the chosen model and of each one with a formula or strata, all of which are saved. It runs
    unasked where there are clinical columns or a formula.
    """

    name: ClassVar[str] = "equation"
    takes_weights: ClassVar[bool] = True
    takes_causes: ClassVar[bool] = True

    @classmethod
    def refusal(cls, plan: Plan) -> str | None:
        """Its curves vary one of the user's columns at a time, and a marker has several that move together."""
        return "repeated visits" if plan.cohort.landmarks is not None else super().refusal(plan)

    @classmethod
    def is_default(cls, plan: Plan) -> bool:
        has_formula = any(candidate.pipeline.formula for candidate in plan.candidates)
        return (plan.cohort.has_clinical or has_formula) and not cls.refusal(plan)

    def labels(self, study: ComparedStudy) -> list[str]:
        specified = [own.label for own in study.plan.candidates if own.pipeline.formula or own.pipeline.strata]
        finished = [label for label in specified if label in study.results and not self.models]
        return list(dict.fromkeys([*super().labels(study), *finished]))

    def run(self, study: ComparedStudy) -> Tables:
        parts: dict[TableSpec, list[pd.DataFrame]] = defaultdict(list)
        for label in self.labels(study):
            model = study.refitted(label)
            if model is None:
                continue
            try:
                equation = model.whole_equation()
            except InputError as error:
                if self.models:
                    study.notes.append(f"{label}: {error}")
                continue
            if label != study.chosen:
                study.extra_models[label] = label, model
            for spec, table in _tables(label, model, equation, study).items():
                parts[spec].append(table)
        return {spec: pd.concat(tables, ignore_index=True) for spec, tables in parts.items()}

    @classmethod
    def section(cls, result: StudyResult) -> Section | None:
        terms = result.table(EQUATION)
        if terms is None:
            return None
        return Section(
            "The model's equation", [own for label in terms["model"].unique() for own in _blocks(result, label)]
        )


def _tables(label: str, model: Pipeline, equation: Equation, study: ComparedStudy) -> Tables:
    times = study.plan.timeline.taus.clip(max=model.follow_up_)
    tables = {
        EQUATION: equation_table(label, model, equation),
        BASELINE: baseline_table(label, model, equation, times),
        INPUTS: inputs_table(label, model, equation),
    }
    if equation.terms and len(equation.columns) <= _MOST_COLUMNS_DRAWN:
        axes = column_axes(model, equation, study.plan.cohort.features)
        tables[EFFECTS] = effects_table(label, equation, axes)
        tables |= nomogram_tables(label, equation, axes, model.causes_, times)
    return tables


def _blocks(result: StudyResult, label: str) -> list[Block]:
    def rows_of(spec: TableSpec) -> pd.DataFrame:
        table = result.table(spec)
        return pd.DataFrame(columns=spec.columns) if table is None else table[table["model"] == label]

    terms = rows_of(EQUATION)
    unit = result.time_unit
    causes = terms["cause"].dropna().unique().tolist() or ["the event"]
    blocks: list[Block] = [Headline(f"{label}, as it was fitted on all subjects and saved")]
    blocks += equation_blocks(terms, rows_of(BASELINE), rows_of(INPUTS), unit)
    if len(effects := rows_of(EFFECTS)):
        blocks += effect_pictures(effects, terms["ratio_of"].iloc[0], causes[0])
    marks = rows_of(NOMOGRAM).fillna({"cause": causes[0]})
    blocks += [nomogram_picture(own, str(cause), unit) for cause, own in marks.groupby("cause", sort=False)]
    if len(grid := rows_of(NOMOGRAM_RISKS)):
        blocks.append(risk_chart(grid, causes, unit))
    if marks.empty:
        blocks.append("It has too many columns, interactions, strata or causes for a nomogram.")
    return blocks
