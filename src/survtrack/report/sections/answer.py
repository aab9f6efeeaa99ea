"""The finding in plain words, and what to know before trusting it."""

from survtrack.report.blocks import Block, Bullets, Headline, Section
from survtrack.report.cautions import cautions
from survtrack.report.verdict import verdict
from survtrack.study.results.reading import StudyResult


def answer_section(result: StudyResult) -> Section:
    headline, margins = verdict(result)
    blocks: list[Block] = [Headline(headline), Bullets(margins)]
    if found := cautions(result):
        blocks.append(Bullets(found, "Be wary of"))
    if result.notes:
        blocks.append(Bullets(result.notes, "What was assumed or left out"))
    return Section("The answer", blocks)
