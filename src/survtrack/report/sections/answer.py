"""The finding in plain words, and what to know before trusting it."""

from survtrack.report.blocks import Block, Bullets, Headline, Section
from survtrack.report.cautions import cautions
from survtrack.report.glossary import model_meanings, score_meanings
from survtrack.report.verdict import verdict
from survtrack.study.results.reading import StudyResult


def answer_section(result: StudyResult) -> Section:
    headline, margins = verdict(result)
    blocks: list[Block] = [Headline(headline), Bullets(margins)]
    if found := cautions(result):
        blocks.append(Bullets(found, "Be wary of"))
    if result.notes:
        blocks.append(Bullets(result.notes, "What was assumed or left out"))
    if not result.summary.empty:
        blocks.append(Bullets(_names(result, " ".join([headline, *margins])), "What the names mean"))
    return Section("The answer", blocks)


def _names(result: StudyResult, answer: str) -> list[str]:
    """Those that the answer uses. The section on scores has them all."""
    words = {word.strip(".,:;()") for word in answer.split()}
    models = [model for model in result.means.index if model in words]
    return score_meanings(result.events, [result.lead_metric, "c_index"]) + model_meanings(result, models)
