"""A report as one HTML file that needs no network."""

import base64
import re
import warnings
from collections.abc import Callable, Sequence

import jinja2

from survtrack.core.errors import plain_interrupts
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.report.blocks import Section, Table
from survtrack.report.columns import LONGEST_WORD, columns_of, least_width
from survtrack.report.export import export
from survtrack.report.figures import styled
from survtrack.report.methods import methods_paragraph
from survtrack.report.wording import cohort_sentence
from survtrack.study.results.reading import REPORT, StudyResult

# Draws one section from a results folder, or gives None where it does not apply.
Draw = Callable[[StudyResult], Section | None]


def write_report(result: StudyResult, contents: Sequence[Draw], folder: OwnedFolder) -> None:
    """The page, and its figures and tables as files."""
    sections = _sections(result, contents)
    folder.write(REPORT, page_html(result.name, cohort_sentence(result), sections), Sharing.ANYWHERE)
    if not result.summary.empty:
        export(sections, methods_paragraph(result), folder)


def report_html(result: StudyResult, contents: Sequence[Draw]) -> str:
    return page_html(result.name, cohort_sentence(result), _sections(result, contents))


def _sections(result: StudyResult, contents: Sequence[Draw]) -> list[Section]:
    with styled():
        return [section for draw in contents if (section := tried_section(draw, result))]


def tried_section[Result](draw: Callable[[Result], Section | None], result: Result) -> Section | None:
    """A section that fails says so, and costs nothing else."""
    try:
        with plain_interrupts():
            return draw(result)
    except Exception as error:
        name = re.sub(r"[._]section$", "", draw.__qualname__).replace("_", " ")
        cause = f"{type(error).__name__}: {error}"
        warnings.warn(f"The report's section on {name} could not be drawn. {cause}", stacklevel=2)
        return Section(name.capitalize(), [f"This section could not be drawn. {cause}"])


def page_html(title: str, subtitle: str, sections: list[Section], template: str = "page.html", **more: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("survtrack.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    environment.filters |= {"columns": columns_of, "least_width": least_width}
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    sizes = {"table_widths": sorted(set(map(least_width, tables))), "longest_word": LONGEST_WORD}
    return environment.get_template(template).render(title=title, subtitle=subtitle, sections=sections, **sizes, **more)
