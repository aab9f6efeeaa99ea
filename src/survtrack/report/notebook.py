"""The report's figures, one at a time, for a notebook."""

import io

from matplotlib.figure import Figure

from survtrack.core.errors import InputError
from survtrack.report.blocks import Picture
from survtrack.report.figures import styled
from survtrack.report.sections.calibration import calibration_section
from survtrack.report.sections.curves import curves_section
from survtrack.report.sections.decisions import decisions_section
from survtrack.report.sections.over_time import over_time_section
from survtrack.report.sections.scores import scores_section
from survtrack.study.results.reading import StudyResult

_SECTIONS = {
    "scores": scores_section,
    "scores over time": over_time_section,
    "calibration": calibration_section,
    "risk groups": curves_section,
    "decision curves": decisions_section,
}


class _ShownFigure(Figure):
    """Jupyter shows a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        with styled():
            self.savefig(buffer, format="png")
        return buffer.getvalue()


def figure_of(result: StudyResult, topic: str) -> Figure:
    with styled():
        section = _SECTIONS[topic](result)
    blocks = section.blocks if section else ["It needs a model with covariates that did not fail."]
    for block in blocks:
        if isinstance(block, Picture) and block.figure:
            block.figure.__class__ = _ShownFigure
            return block.figure
    reasons = " ".join(block for block in blocks if isinstance(block, str))
    raise InputError(f"This study has no figure of {topic}. {reasons}".strip())
