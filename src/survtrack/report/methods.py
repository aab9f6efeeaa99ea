"""A study's methods in sentences, written from its record."""

from survtrack.core.privacy import FEWEST_SUBJECTS
from survtrack.report.wording import subject_count, time_text
from survtrack.study.results.manifest import ModelFacts
from survtrack.study.results.reading import StudyResult

_TESTS = {
    "subjects": "the paired influence of each subject on the held-out scores",
    "corrected t": "the Nadeau-Bengio corrected t-test over splits",
    "bootstrap": "a paired bootstrap over test subjects",
}


def cohort_method(result: StudyResult) -> str:
    cohort = result.manifest.cohort
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in cohort.censoring.items() if count)
    omics = f", {cohort.omics_features:,} of them omics" if cohort.omics_features else ""
    entry = ", with delayed entry" if cohort.delayed_entry else ""
    weight = result.manifest.config.data.weight
    median = cohort.median_follow_up and time_text(cohort.median_follow_up, result.time_unit)
    followed = f" Median follow-up by reverse Kaplan-Meier was {median}." if median else ""
    weighted = f" Fits and scores were weighted by {weight}." if weight else ""
    return (
        f"We analysed {subject_count(result)} ({kinds}) with {cohort.events:,} events{result.events.of} and "
        f"{cohort.features:,} candidate predictors{omics}, followed up to "
        f"{time_text(cohort.follow_up, result.time_unit)}{entry}.{followed}{weighted}"
    )


def outcome_method(result: StudyResult) -> str:
    """Empty where there is one kind of event."""
    events = result.events
    if not events.causes:
        return ""
    aim = f"Models predicted the cumulative incidence of {events.interest}, with {events.competing} competing."
    if events.are_illness_death:
        return (
            f"{aim} Onset was known only between visits. Illness-death models allowed for an unseen onset after the "
            f"last visit, as in the {result.manifest.cohort.competing_events:,} subjects who died undiagnosed."
        )
    return (
        f"{aim} Unless a model learns all causes together, it was fitted to each cause-specific hazard, and the fits "
        "were combined. In scores, a subject with a competing event counted as never having the event of interest."
    )


def split_method(result: StudyResult) -> str:
    config = result.manifest.config
    if config.data.split_by:
        design = f"each {config.data.split_by} was left out in turn, and mean scores were weighted by their sizes"
    elif config.data.test_where:
        design = f"subjects with {config.data.test_where} were tested, after training on the rest"
    elif config.fold_file:
        design = f"{result.manifest.splits} predefined train/test splits"
    else:
        kind = f"a {config.holdout:.0%} holdout" if config.holdout else f"{config.folds}-fold cross-validation"
        repeated = f", repeated {config.repeats} times" if config.repeats > 1 else ""
        design = f"{kind}, stratified by event{repeated}"
    has_groups = config.data.group or result.manifest.cohort.has_groups
    grouped = f" Rows with the same {config.data.group or 'id'} stayed together." if has_groups else ""
    share = config.hide_outcomes
    hidden = f" In each, the same {100 * share:.3g}% of training outcomes were hidden from all." if share else ""
    return f"All models were assessed on the same splits: {design}.{grouped}{hidden}"


def missing_method(result: StudyResult) -> str:
    if not result.manifest.cohort.missing_cells:
        return "No predictor value was missing."
    by_forest = [label for label, model in _models(result).items() if model.imputer == "forest"]
    usual = "Missing numbers took the training median, and a missing category was a level of its own."
    forest = (
        f"For {', '.join(by_forest)}, missing values were imputed by forests fitted to training rows, blind to outcome."
    )
    sentences = ([usual] if len(by_forest) < len(_models(result)) else []) + ([forest] if by_forest else [])
    ratios = result.table("hazard_ratios")
    if ratios is not None and "imputations" in ratios and (count := ratios["imputations"].max()) > 1:
        sentences.append(f"Descriptive hazard ratios were pooled over {count} imputations by chained equations.")
    return " ".join(sentences)


def preparation_method(result: StudyResult) -> str:
    counts = " Counts became log counts per million." if result.manifest.normalised_counts else ""
    pooling = f" Labels of fewer than {FEWEST_SUBJECTS} subjects were pooled." if result.manifest.format > 1 else ""
    scaling = "Numbers were robustly scaled and categories one-hot encoded, from each split's training rows alone."
    return scaling + pooling + counts


def model_method(result: StudyResult) -> str:
    models = _models(result)
    config = result.manifest.config
    names = [_with_settings(label, model) for label, model in models.items()]
    steps = {name: line for model in models.values() for name, line in model.steps.items()}
    text = f"We compared {', '.join(names)}. " + " ".join(f"{name}: {line}." for name, line in steps.items())
    if trials := max(model.trials for model in models.values()):
        share = config.inner_holdout
        inner = f"on {share:.0%} of them held out" if share else f"over {config.inner_folds} inner folds"
        text += (
            " Hyperparameters were chosen within each split's training rows by "
            f"{result.events.label(result.lead_metric)}, {inner}, in at most {trials} Optuna trials."
        )
    return text


def score_method(result: StudyResult) -> str:
    others = ", ".join(result.events.label(metric) for metric in result.means if metric != result.lead_metric)
    text = (
        f"Models were ranked by held-out {result.events.label(result.lead_metric)} and also scored by {others}, "
        f"with the horizon at {time_text(result.timeline.horizon, result.time_unit)}."
    )
    if not result.comparisons.empty:
        text += f" Differences were tested by {_TESTS[result.comparisons['test'].iloc[0]]}, with Holm's adjustment."
    return text


def final_method(result: StudyResult) -> str:
    hidden = ", with the same share of outcomes hidden" if result.manifest.config.hide_outcomes else ""
    which = "chosen" if result.manifest.config.choose or result.chosen not in result.means.index[:1] else "best"
    refit = f"The {which} model, {result.chosen}, was then refitted on all subjects{hidden}. " if result.chosen else ""
    version = result.manifest.versions["survtrack"]
    seed = result.manifest.config.seed
    return f"{refit}We used survtrack {version} with seed {seed}."


def methods_paragraph(result: StudyResult) -> str:
    parts = (cohort_method, outcome_method, split_method, preparation_method, missing_method, model_method)
    return " ".join(filter(None, (part(result) for part in (*parts, score_method, final_method))))


def _with_settings(label: str, model: ModelFacts) -> str:
    details = ([model.name] if label != model.name else []) + [f"{key} = {value}" for key, value in model.fixed.items()]
    return f"{label} ({', '.join(details)})" if details else label


def _models(result: StudyResult) -> dict[str, ModelFacts]:
    """Those that finished."""
    return {label: model for label, model in result.manifest.models.items() if label in result.means.index}
