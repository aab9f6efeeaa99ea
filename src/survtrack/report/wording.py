"""Numbers and findings in words, shared by the terminal and the report."""

import math

import pandas as pd

from survtrack.core.times.round_times import whole_years
from survtrack.metrics.scorer import METRICS
from survtrack.study.results.events import Events
from survtrack.study.results.evidence import Evidence
from survtrack.study.results.reading import StudyResult

CAUTION = "These describe the model, not the disease: they show what it leans on, and not what causes the event."
NPMLE = "Turnbull's estimate, the counterpart of Kaplan-Meier for events known only to lie between visits"


def number(value: float, like: float | None = None) -> str:
    """To three or four digits, or to as many decimals as a number the size of `like` would get."""
    if math.isnan(value):
        return "-"
    size = abs(value if like is None else like)
    return f"{value:z,.{0 if size >= 100 else 2 if size >= 10 else 3 if size >= 0.3 else 4}f}"


def signed(value: float, like: float | None = None) -> str:
    return f"+{number(value, like)}" if value > 0 else number(value, like)


def interval(low: float, high: float) -> str:
    widest = max(abs(low), abs(high))
    return "" if math.isnan(low) else f"{number(low, widest)} to {number(high, widest)}"


def share(value: float) -> str:
    """A probability or the like, to the same three places in every cell."""
    return "-" if math.isnan(value) else f"{value:.3f}"


def share_with_interval(value: float, low: float, high: float) -> str:
    return share(value) + ("" if math.isnan(low) else f"\n{share(low)} to {share(high)}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def p_value(p: float) -> str:
    return "-" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def which_is_better(metric: str) -> str:
    return "higher is better" if METRICS[metric].higher_is_better else "lower is better"


def time_text(time: float, unit: str | None) -> str:
    if years := whole_years(time, unit):
        return counted(years, "year")
    return f"{time:,.5g} {unit}" if unit else f"time {time:,.5g}"


def fixed_time_text(result: Evidence, time: float) -> str:
    """A time of the Brier score or the AUC."""
    return time_text(time, result.time_unit) + (" after entry" if result.timeline.since_entry else "")


def subject_count(result: StudyResult) -> str:
    cohort = result.manifest.cohort
    return f"{cohort.subjects:,} subjects" + (f" in {cohort.rows:,} rows" if cohort.rows > cohort.subjects else "")


def event_count(events: Events, count: int, competing: int) -> str:
    if not events.causes:
        return f"{count:,} events"
    if events.are_illness_death:
        return f"{count:,} diagnosed with the illness and {competing:,} who died undiagnosed"
    return f"{count:,} with {events.interest} and {competing:,} with competing {events.competing}"


def what_is_explained(events: Events) -> list[str]:
    """A sentence where events compete, and otherwise none."""
    if not events.causes:
        return []
    return [
        f"What is explained is the absolute risk of {events.interest}. A column can lower it without protecting "
        f"anyone, by making {events.competing} come first."
    ]


def pooled_landmarks(result: Evidence) -> list[str]:
    """A sentence for a section that takes all landmarks together. Without landmarks, none."""
    if "landmark" not in result.predictions:
        return []
    return [
        "All landmarks are pooled here. A subject counts once for each landmark at which they were still at risk, "
        "and time counts from that landmark. A model may do better at some landmarks than at others."
    ]


def cohort_sentence(result: StudyResult) -> str:
    cohort = result.manifest.cohort
    splits = result.manifest.splits
    unit = f" {result.time_unit}" if result.time_unit else ""
    events = event_count(result.events, cohort.events, cohort.competing_events)
    return (
        f"{subject_count(result)}, {events}, {cohort.features:,} features; "
        f"{counted(splits, 'train/test split')}; horizon {result.timeline.horizon:g}{unit}."
    )


def score_table(result: StudyResult) -> pd.DataFrame:
    """Mean scores as text, best model first."""
    return result.means.map(number).rename(columns=lambda metric: result.events.label(metric)).rename_axis(None, axis=1)
