"""Write a finished study's report again."""

from pathlib import Path

from survtrack.analyses.contents import SECTIONS
from survtrack.core.output.writing import write_whole
from survtrack.report.page import report_html, write_report
from survtrack.study.results.destinations import check_out, is_metrics, is_page_of, metrics_text, signed_page
from survtrack.study.results.origin import reopened
from survtrack.study.results.reading import REPORT, StudyResult


def redraw_report(result: StudyResult, out: Path | None, metrics: Path | None) -> None:
    """Without `out`, the folder's own report and its exported files. `metrics` gets the mean scores, for DVC."""
    if metrics:
        check_out(metrics, is_metrics, result.manifest.config.model_dump())
    if out is None or out.resolve() == (result.folder / REPORT).resolve():
        write_report(result, SECTIONS, reopened(result.folder))
    else:
        check_out(out, is_page_of("report"), result.manifest.config.model_dump())
        write_whole(out, signed_page(report_html(result, SECTIONS), "report"))
    if metrics:
        write_whole(metrics, metrics_text(_rounded_means(result)))


def _rounded_means(result: StudyResult) -> dict[str, dict[str, float]]:
    return {
        model: {metric: float(f"{value:.6g}") for metric, value in row.dropna().items()}
        for model, row in result.means.iterrows()
    }
