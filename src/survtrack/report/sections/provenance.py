"""What was run, on what."""

import pandas as pd

from survtrack.report.blocks import Section, Table
from survtrack.study.results.reading import StudyResult


def provenance_section(result: StudyResult) -> Section:
    manifest = result.manifest
    facts = {
        "Outcomes": ", ".join(f"{count:,} {kind}" for kind, count in manifest.cohort.censoring.items() if count),
        "Data hash": manifest.cohort.hash,
        "Seed": manifest.config.seed,
        "Git commit": ", then resumed at ".join([manifest.git_commit or "none", *manifest.resumed_at]),
        "Versions": ", ".join(f"{name} {version}" for name, version in manifest.versions.items()),
    }
    caption = "To run the study again and check its scores: survtrack reproduce RESULTS_FOLDER"
    return Section("Provenance", [Table(caption, pd.DataFrame(facts.items(), columns=["Item", "Value"]), 2)])
