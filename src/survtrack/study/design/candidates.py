"""The pipelines that a study compares."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sklearn.base import clone

from survtrack.cohort.cohort import Cohort
from survtrack.compose.catalog import MODELS, make_pipeline
from survtrack.compose.own_models import ELSEWHERE, plugged_in
from survtrack.compose.pipeline import Pipeline
from survtrack.core.arrays import Floats
from survtrack.core.cache import fingerprint
from survtrack.core.errors import InputError
from survtrack.core.outcome import Outcome
from survtrack.core.output.writing import file_hash
from survtrack.core.space import Dimension, Range
from survtrack.study.design.config import DEFAULT_MODELS, ModelSettings, StudyConfig
from survtrack.study.design.own_code import OwnCode, own_code
from survtrack.study.design.provenance import code_hash
from survtrack.study.design.specification import inherited_columns, model_name, specify
from survtrack.study.design.visit_models import VISIT_MODELS, new_pipeline

_FEWEST_EVENTS_FOR_SLOW_DEFAULTS = 15


@dataclass(frozen=True, eq=False)
class Candidate:
    """`name` is the catalog's name for the pipeline, and `label` the study's. Only a user's model has `own_code`."""

    label: str
    name: str
    pipeline: Pipeline
    space: dict[str, Dimension]
    shortcuts: dict[str, Any]
    trials: int
    # Ever larger budgets, after each of which the search drops the worst configurations.
    rungs: list[dict[str, int]]
    own_code: OwnCode | None = None

    def configured(self, params: dict[str, Any], seed: int) -> Pipeline:
        seeded = {"random_state": seed} if self.pipeline.random_state is None else {}
        return clone(self.pipeline).set_params(**params, **seeded)

    @property
    def params(self) -> dict[str, Any]:
        """Every setting of every step, those that the search will replace included."""
        hidden = ("model", "selectors", "preparer", "preparer__omics", "preparer__blocks")
        return {name: value for name, value in self.pipeline.get_params().items() if name not in hidden}

    @cached_property
    def fingerprint(self) -> str:
        """Covers the code that runs it. A parameter that names a file counts by the file's content too."""
        files = [file_hash(value) for value in self.params.values() if isinstance(value, str) and Path(value).is_file()]
        search = self.space, self.shortcuts, self.trials, self.rungs
        own = [self.own_code.hash, self.own_code.files_hash] if self.own_code else []
        return fingerprint(code_hash(), self.name, self.params, files, search, *own)

    @property
    def predictions_file(self) -> str | None:
        """Where its predictions are, if it was fitted elsewhere."""
        return self.params["file"] if self.name == ELSEWHERE else None

    @property
    def is_plain_regression(self) -> bool:
        return self.pipeline.model.is_plain_regression and not self.pipeline.selectors

    @property
    def is_slow(self) -> bool:
        return any(step.is_slow for step in self.pipeline.steps().values())


def build_candidates(config: StudyConfig, cohort: Cohort, taus: Floats, notes: list[str]) -> list[Candidate]:
    """`km` is always among them, and with omics so is Cox on the clinical columns."""
    if complaint := config.unused_settings([*MODELS, *VISIT_MODELS, *plugged_in()]):
        raise InputError(complaint)
    baselines = ["km", "cox"] if cohort.omics and cohort.has_clinical else ["km"]
    baselines += VISIT_MODELS if cohort.landmarks is not None else ()
    wanted = config.models or (DEFAULT_MODELS if cohort.features.shape[1] else ())
    # Only clinical columns get splines.
    wanted = [label for label in wanted if label != "spline_cox" or config.models or cohort.has_clinical]
    candidates = []
    labels = [*baselines, *sorted(wanted, key=lambda label: label != "cox")]
    settings = {label: config.settings.get(label, ModelSettings()) for label in labels}
    variants = [label for label, (base, _) in config.variants.items() if base in settings]
    for label in [*settings, *variants]:
        try:
            own = settings[label] if label in settings else _variant_settings(config, *config.variants[label])
            candidate = _build(label, own, config, cohort, taus)
        except InputError as error:
            raise InputError(f"Model {label!r}: {error}") from None
        refused = candidate.pipeline.refusal(cohort.outcome)
        if refused and config.models:
            raise InputError(f"Model {label!r} does not take {refused}. `survtrack models` lists what does.")
        if candidate.is_slow and not config.models and cohort.outcome.event.sum() < _FEWEST_EVENTS_FOR_SLOW_DEFAULTS:
            notes.append(f"{label} is left out: there are too few events for it.")
            continue
        if refused:
            notes.append(f"{label} is left out: it does not take {refused}.")
            continue
        if candidate.pipeline.preparer.columns == "clinical":
            notes.append(f"{label} uses the clinical columns alone.")
        candidates.append(candidate)
    return candidates


def _variant_settings(config: StudyConfig, base: str, name: str) -> ModelSettings:
    """The base's settings, as far as the variant's model has them, with the variant's own on top."""
    inherited = config.settings.get(base, ModelSettings())
    own = ((config.ablations or {})[base] or {})[name] or ModelSettings()
    model = own.model or inherited.model or base
    known = make_pipeline(model).get_params().keys() - own.params.keys() - own.search.keys()
    return ModelSettings(
        model=model,
        **inherited_columns(inherited, own),
        preset=own.preset or inherited.preset,
        params={key: value for key, value in inherited.params.items() if key in known} | own.params,
        search={key: values for key, values in inherited.search.items() if key in known} | own.search,
        trials=inherited.trials if own.trials is None else own.trials,
    )


def _build(label: str, settings: ModelSettings, config: StudyConfig, cohort: Cohort, taus: Floats) -> Candidate:
    name = model_name(label, settings, cohort)
    if name.endswith(f"+{ELSEWHERE}") or (name == ELSEWHERE and settings.search):
        raise InputError("Predictions from a file take no selector and no search. Leave those out.")
    pipeline = new_pipeline(name, label, cohort).set_params(
        preparer__omics=cohort.omics, preparer__blocks=cohort.blocks or None
    )
    if gaps := cohort.recipe and cohort.recipe.omics_missing:
        in_use = {block: gaps[block] for block in cohort.blocks} if isinstance(gaps, dict) else gaps
        pipeline.set_params(preparer__omics_missing=in_use)
    if name in ("cox", "spline_cox") and cohort.omics and cohort.has_clinical:
        pipeline.set_params(preparer__columns="clinical")
    specify(pipeline, settings, cohort)
    if "taus" in pipeline.get_params():
        pipeline.set_params(taus=tuple(taus.tolist()))
    if "cuts" in pipeline.get_params():
        pipeline.set_params(cuts=tuple(config.cuts or taus.tolist()))
    fixed = pipeline.model.preset(settings.preset) | settings.params
    pipeline.set_params(**fixed)
    declared = {key: values for key, values in pipeline.space().items() if key not in fixed}
    space = {key: _suited(pipeline, key, values, cohort.outcome) for key, values in declared.items()}
    for key, values in settings.search.items():
        ends = values if isinstance(values, list) else [values.low, values.high]
        checked = [clone(pipeline).set_params(**{key: value}).get_params()[key] for value in ends]
        space[key] = checked if isinstance(values, list) else Range(checked[0], checked[1], values.log)
        for value in ends:
            if refused := _refusal_of_choice(pipeline, key, value, cohort.outcome):
                raise InputError(f"It does not take {refused}. Take {value!r} out of the search of `{key}`.")
    shortcuts = {key: value for key, value in pipeline.shortcuts().items() if key not in space}
    trials = config.trials if settings.trials is None else settings.trials
    rungs = [
        {key: budget}
        for key, budgets in pipeline.model.search_rungs.items()
        for budget in budgets
        if key not in space and budget < pipeline.get_params()[key]
    ]
    return Candidate(
        label, name, pipeline, space, shortcuts, trials if space else 0, rungs, own_code(name, pipeline.model)
    )


def _suited(pipeline: Pipeline, key: str, values: Dimension, y: Outcome) -> Dimension:
    """Without the choices that the outcome rules out, such as a loss."""
    if not isinstance(values, list):
        return values
    return [value for value in values if not _refusal_of_choice(pipeline, key, value, y)]


def _refusal_of_choice(pipeline: Pipeline, key: str, value: Any, y: Outcome) -> str | None:
    """None too where the pipeline is refused whatever is chosen."""
    return None if pipeline.refusal(y) else clone(pipeline).set_params(**{key: value}).refusal(y)
