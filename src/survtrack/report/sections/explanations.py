"""Importances and SHAP values."""

from survtrack.report.blocks import Section
from survtrack.report.explanations import TABLES, explanation_section
from survtrack.study.results.reading import StudyResult

ORDER = 62


def section(result: StudyResult) -> Section | None:
    tables = {name: table for name in TABLES if (table := result.table(name)) is not None}
    return explanation_section(tables, result.time_unit) if "importances" in tables else None
