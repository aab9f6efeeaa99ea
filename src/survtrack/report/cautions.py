"""What a reader should be wary of in this study."""

from survtrack.report.held_out import HeldOut
from survtrack.report.wording import interval, number, time_text
from survtrack.study.results.reading import StudyResult

_FEW_EVENTS = 100
_EVENTS_PER_FEATURE = 10
_HEAVY_CENSORING = 0.7
_SUSPICIOUS_C = 0.92
_MANY_MODELS = 6
# A ratio must be both clearly and materially away from 1 to be called poor.
_MATERIAL = 0.15


def cautions(result: StudyResult) -> list[str]:
    cohort = result.manifest.cohort
    means = result.means
    events = cohort.events
    features = cohort.features
    censored = 1 - cohort.events / cohort.subjects
    found = [f"{name} failed in {message}." for name, message in result.failures.items()]
    if "c_index" in means and means["c_index"].max() > _SUSPICIOUS_C:
        found.append(
            f"A C of {number(means['c_index'].max())} is rare in real cohorts. "
            "Check that no column was recorded after time 0."
        )
    if events < _FEW_EVENTS:
        found.append(f"With {events} events, scores are imprecise and the order of the models may not hold.")
    if events < _EVENTS_PER_FEATURE * features:
        found.append(
            f"There are {events / features:.2g} events per feature. Below {_EVENTS_PER_FEATURE}, "
            "what a model selects and how it weighs it will vary much between cohorts."
        )
    if censored > _HEAVY_CENSORING:
        found.append(f"{censored:.0%} of subjects are censored, so results lean on censoring being unrelated to risk.")
    if result.manifest.splits == 1:
        found.append("There is one split, and another could order the models differently.")
    if len(means) >= _MANY_MODELS:
        found.append(f"The best of {len(means)} models was picked on these scores, so its own are a little optimistic.")
    return [*found, *_poor_calibration(result), "Validation here is internal. Another hospital or era may do worse."]


def _poor_calibration(result: StudyResult) -> list[str]:
    if result.chosen in (None, "km"):
        return []
    held_out = HeldOut.of(result, str(result.chosen))
    time = held_out.horizons[-1]
    meanings = {"slope": ("too extreme", "too timid"), "observed/expected": ("too high", "too low")}
    return [
        f"The risks that {result.chosen} predicts by {time_text(time, result.time_unit)} are "
        f"{meanings[name][int(ratio.value > 1)]}: "
        f"calibration {name} {number(ratio.value)} ({interval(ratio.low, ratio.high)})."
        for name, ratio in held_out.calibration(time).items()
        if ratio.excludes_one and abs(ratio.value - 1) > _MATERIAL
    ]
