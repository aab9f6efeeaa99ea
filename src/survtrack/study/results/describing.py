"""A plan, as its manifest records it before it runs."""

from pathlib import Path

from survtrack.cohort.cohort import Cohort
from survtrack.compose.catalog import make_pipeline
from survtrack.core.privacy import subject_codes
from survtrack.prepare.columns import holds_numbers, pooled_labels
from survtrack.stats.follow_up import mean_time_at_risk, median_follow_up
from survtrack.study.design import provenance
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan
from survtrack.study.results.events import ended_otherwise, may_hide_competing
from survtrack.study.results.manifest import CohortFacts, Manifest, ModelFacts, Origin, TimelineFacts


def opening_manifest(plan: Plan, origin: Origin) -> Manifest:
    timeline = plan.timeline
    return Manifest(
        **origin.model_dump(),
        config=plan.config,
        fingerprint=plan.fingerprint,
        cohort=_cohort_facts(plan),
        splits=len(plan.splits),
        timeline=TimelineFacts(
            horizon=timeline.horizon,
            taus=timeline.taus.tolist(),
            likelihood_grid=timeline.likelihood_grid.tolist(),
            since_entry=timeline.since_entry,
        ),
        lead_metric=plan.lead_metric,
        candidates={candidate.label: candidate.fingerprint for candidate in plan.candidates},
        models={candidate.label: _model_facts(candidate) for candidate in plan.candidates},
        normalised_counts=plan.log_counts is not None,
    )


def _cohort_facts(plan: Plan) -> CohortFacts:
    """Of the subjects: at landmarks, one event may have several rows."""
    cohort = plan.cohort.at_baseline
    y = cohort.outcome
    return CohortFacts(
        hash=plan.cohort.fingerprint,
        file_sha256=provenance.file_hashes(plan.config),
        subjects=cohort.n_subjects,
        rows=len(cohort),
        events=int(y.event.sum()),
        censoring=y.counts(),
        delayed_entry=y.entry is not None,
        features=cohort.features.shape[1],
        omics_features=len(cohort.omics),
        missing_cells=int(cohort.features.isna().to_numpy().sum()),
        flow=list(plan.cohort.flow),
        left_out=cohort.left_out,
        follow_up=y.follow_up,
        median_follow_up=median_follow_up(y) if cohort.n_subjects == len(cohort) else None,
        mean_time_at_risk=mean_time_at_risk(y),
        parameters=_parameters(cohort),
        time_unit=y.unit,
        causes=None if y.causes is None else list(y.causes),
        competing_events=int(ended_otherwise(y).sum()),
        may_hide_competing=may_hide_competing(cohort),
        has_groups=cohort.groups is not None,
    )


def _parameters(cohort: Cohort) -> int:
    """Of a regression on every column: one for a number, and one for each level of a category but the first."""
    features = cohort.features
    categories = features.columns[~holds_numbers(features)]
    subjects = subject_codes(len(cohort), cohort.groups)
    levels = sum(len(pooled_labels(features[name], subjects).unique()) - 1 for name in categories)
    return features.shape[1] - len(categories) + levels


def _model_facts(candidate: Candidate) -> ModelFacts:
    defaults = make_pipeline(candidate.name).get_params()
    # A file goes by its name alone, since the report may be shared.
    fixed = {
        key: str(value) if key == "formula" else Path(str(value)).name
        for key, value in candidate.params.items()
        if value != defaults.get(key) and key not in candidate.space and key != "taus"
    }
    steps = zip(candidate.name.split("+"), candidate.pipeline.steps().values(), strict=True)
    return ModelFacts(
        name=candidate.name,
        fixed=fixed,
        steps={name: step.summary_line() for name, step in steps},
        trials=candidate.trials,
        imputer=candidate.pipeline.preparer.imputer,
        is_plain_regression=candidate.is_plain_regression,
    )
