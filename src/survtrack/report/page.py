"""A report as one HTML file that needs no network."""

import base64
import warnings
from types import ModuleType

import jinja2

from survtrack.core.discovery import modules_of
from survtrack.core.errors import plain_interrupts
from survtrack.core.output.ownership import OwnedFolder, Sharing
from survtrack.report.blocks import Section
from survtrack.report.export import export
from survtrack.report.figures import styled
from survtrack.report.methods import methods_paragraph
from survtrack.report.wording import cohort_sentence
from survtrack.study.results.reading import REPORT, StudyResult


def write_report(result: StudyResult, folder: OwnedFolder) -> None:
    """The page, and its figures and tables as files."""
    sections = _sections(result)
    folder.write(REPORT, page_html(result.name, cohort_sentence(result), sections), Sharing.ANYWHERE)
    if not result.summary.empty:
        export(sections, methods_paragraph(result), folder)


def report_html(result: StudyResult) -> str:
    return page_html(result.name, cohort_sentence(result), _sections(result))


def _sections(result: StudyResult) -> list[Section]:
    modules = sorted(modules_of("survtrack.report.sections"), key=lambda module: module.ORDER)
    with styled():
        return [section for module in modules if (section := _section(module, result))]


def _section(module: ModuleType, result: StudyResult) -> Section | None:
    """A section that fails says so, and costs nothing else."""
    try:
        with plain_interrupts():
            return module.section(result)
    except Exception as error:
        name, cause = module.__name__.rpartition(".")[2].replace("_", " "), f"{type(error).__name__}: {error}"
        warnings.warn(f"The report's section on {name} could not be drawn. {cause}", stacklevel=2)
        return Section(name.capitalize(), [f"This section could not be drawn. {cause}"])


def page_html(title: str, subtitle: str, sections: list[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("survtrack.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    return environment.get_template("page.html").render(title=title, subtitle=subtitle, sections=sections)
