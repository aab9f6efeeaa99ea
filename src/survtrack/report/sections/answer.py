"""The finding in plain words, and what to know before trusting it."""

from survtrack.report.blocks import Block, Bullets, Section
from survtrack.report.wording import verdict
from survtrack.study.results import StudyResult

ORDER = 0


def section(result: StudyResult) -> Section:
    lead, *comparisons = verdict(result)
    blocks: list[Block] = [lead, Bullets(comparisons)]
    failures = [f"{model} failed ({message})." for model, message in result.failures.items()]
    if failures or result.notes:
        blocks += ["About this study:", Bullets(failures + result.notes)]
    return Section("The answer", blocks)
