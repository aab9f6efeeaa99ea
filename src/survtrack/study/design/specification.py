"""What a model's settings say of its columns: `formula`, `strata`, `features` or `score`."""

from typing import Any

from survtrack.cohort.cohort import Cohort
from survtrack.compose.pipeline import Pipeline
from survtrack.core.errors import InputError, suggestion
from survtrack.models.fine_gray.fine_gray import FineGray
from survtrack.models.formula.design import Design
from survtrack.models.formula.parsing import parse_formula
from survtrack.models.formula.terms import learn_terms
from survtrack.study.design.config import ModelSettings
from survtrack.study.design.visit_models import VISIT_MODELS

_COLUMN_KEYS = ("formula", "features", "score")


def model_name(label: str, settings: ModelSettings, cohort: Cohort) -> str:
    """A score's risks come from a regression on it alone, which must rank subjects as the score does."""
    if settings.model:
        return settings.model
    if not settings.score:
        return "cox" if cohort.landmarks is not None and label in VISIT_MODELS else label
    return "fine_gray" if cohort.outcome.causes and not FineGray().refusal(cohort.outcome) else "cox"


def inherited_columns(base: ModelSettings, variant: ModelSettings) -> dict[str, Any]:
    """An ablation keeps its base's columns and strata, unless it gives its own."""
    source = variant if variant.model_fields_set.intersection(_COLUMN_KEYS) else base
    strata = variant.strata if "strata" in variant.model_fields_set else base.strata
    return {key: getattr(source, key) for key in _COLUMN_KEYS} | {"strata": strata}


def specify(pipeline: Pipeline, settings: ModelSettings, cohort: Cohort) -> None:
    """Give the pipeline its columns, and refuse a mistake before anything is fitted."""
    given = [key for key in _COLUMN_KEYS if getattr(settings, key) is not None]
    if len(given) > 1:
        raise InputError(f"`{given[0]}` and `{given[1]}` both say which columns it has. Keep one.")
    if not given and settings.strata is None:
        return
    if settings.features == []:
        raise InputError("`features` lists no column. The model with none is `km`.")
    if settings.score:
        pipeline.set_params(features=(settings.score,), is_fixed=True)
    else:
        pipeline.set_params(formula=settings.formula, features=tuple(settings.features or ()))
    pipeline.set_params(strata=settings.strata)
    for name in pipeline.named_columns():
        _require_column(name, cohort)
    if given:
        pipeline.set_params(preparer__columns="all")
    pipeline.specified_model()
    if settings.formula:
        # Only to find faults. Each fit learns its own knots, from its training rows.
        features = pipeline.new_preparer().fit(cohort.features, groups=cohort.groups).transform(cohort.features)
        Design.learn(learn_terms(parse_formula(settings.formula), features), features)


def _require_column(name: str, cohort: Cohort) -> None:
    if name in cohort.left_out:
        raise InputError(f"Column {name!r} is left out of the study ({cohort.left_out[name]}). Name it in --features.")
    if name not in cohort.features:
        raise InputError(f"There is no column {name!r}. {suggestion(name, cohort.features.columns.tolist())}")
