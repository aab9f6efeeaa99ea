"""What study.yaml records of a study before it runs."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from survtrack.compose.catalog import make_pipeline
from survtrack.study.design import provenance
from survtrack.study.design.candidates import Candidate
from survtrack.study.design.plan import Plan


def opening_manifest(plan: Plan, origin: dict[str, Any]) -> dict[str, Any]:
    cohort = plan.cohort
    return origin | {
        "fingerprint": plan.fingerprint,
        "config": provenance.recorded_config(plan.config),
        "cohort": {
            "hash": cohort.fingerprint,
            "file_sha256": provenance.file_hashes(plan.config),
            "subjects": len(cohort),
            "events": int(cohort.outcome.event.sum()),
            "censoring": cohort.outcome.counts(),
            "delayed_entry": cohort.outcome.entry is not None,
            "features": cohort.features.shape[1],
            "omics_features": len(cohort.omics),
            "missing_cells": int(cohort.features.isna().to_numpy().sum()),
            "flow": [asdict(step) for step in cohort.flow],
            "left_out": cohort.left_out,
            "follow_up": cohort.outcome.follow_up,
            "time_unit": cohort.outcome.unit,
        },
        "splits": len(plan.splits),
        "timeline": {
            "horizon": float(plan.timeline.horizon),
            "taus": plan.timeline.taus.tolist(),
            "likelihood_grid": plan.timeline.likelihood_grid.tolist(),
        },
        "lead_metric": plan.lead_metric,
        "candidates": {candidate.label: candidate.fingerprint for candidate in plan.candidates},
        "models": {candidate.label: _described(candidate) for candidate in plan.candidates},
        "normalised_counts": plan.log_counts is not None,
    }


def _described(candidate: Candidate) -> dict[str, Any]:
    """What the report's methods paragraph says of a candidate: each step by the first line of its docstring."""
    steps = zip(candidate.name.split("+"), candidate.pipeline.steps().values(), strict=True)
    defaults = make_pipeline(candidate.name).get_params()
    return {
        "name": candidate.name,
        # A file goes by its name alone, since the report may be shared.
        "fixed": {
            key: Path(str(value)).name
            for key, value in candidate.params.items()
            if value != defaults[key] and key not in candidate.space and key != "taus"
        },
        "steps": {name: (type(step).__doc__ or "").splitlines()[0].rstrip(".") for name, step in steps},
        "trials": candidate.trials,
        "imputer": candidate.pipeline.preparer.imputer,
    }
