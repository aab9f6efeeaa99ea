"""What a reader should be wary of in this study."""

import numpy as np

from survtrack.report.held_out import HeldOut
from survtrack.report.sample_size import needed_subjects
from survtrack.report.wording import counted, fixed_time_text, interval, number, time_text
from survtrack.study.calibration.measures import Calibration
from survtrack.study.results.events import ended_otherwise
from survtrack.study.results.reading import StudyResult

FEW_EVENTS = 100
_HEAVY_CENSORING = 0.7
_SUSPICIOUS_C = 0.92
_MANY_MODELS = 6
# A ratio must be both clearly and materially away from 1 to be called poor.
_MATERIAL = 0.15
_ALPHA = 0.05
_MATERIAL_ICI = 0.05
_FEW_OBSERVED = 10
# Where fewer than this share were censored, few remain because the rest had the event, and their risk is known.
_SOME_LOST = 0.1


def cautions(result: StudyResult) -> list[str]:
    cohort = result.manifest.cohort
    means = result.means
    events = cohort.events
    of_interest = result.events.of
    censored = 1 - (cohort.events + cohort.competing_events) / cohort.rows
    found = [f"{name} failed in {message}." for name, message in result.failures.items()]
    if "c_index" in means and means["c_index"].max() > _SUSPICIOUS_C:
        found.append(
            f"A C of {number(means['c_index'].max())} is rare in real cohorts. "
            "Check that no column was recorded after time 0."
        )
    if events < FEW_EVENTS:
        found.append(
            f"With {events} events{of_interest}, scores are imprecise and the order of the models may not hold."
        )
    found += _about_sample_size(result)
    if censored > _HEAVY_CENSORING:
        found.append(f"{censored:.0%} of subjects are censored, so results lean on censoring being unrelated to risk.")
    if result.manifest.splits == 1:
        found.append("There is one split, and another could order the models differently.")
    if len(means) >= _MANY_MODELS:
        found.append(f"The best of {len(means)} models was picked on these scores, so its own are a little optimistic.")
    return [*found, *_about_calibration(result), *_about_centres(result), _about_reach(result)]


def _about_sample_size(result: StudyResult) -> list[str]:
    needed = needed_subjects(result)
    subjects = result.manifest.cohort.subjects
    if needed is None or subjects >= (most := max(needed.subjects.values())):
        return []
    return [
        f"Riley's criteria ask for {most:,} subjects for {counted(needed.parameters, 'candidate parameter')}, and "
        f"there are {subjects:,}. A model's weights and risks will vary much between cohorts."
    ]


def _about_centres(result: StudyResult) -> list[str]:
    """Errors in opposite directions cancel in the calibration of all centres together."""
    pooled = result.table("centres_pooled")
    if pooled is None:
        return []
    own = pooled[(pooled["model"] == result.chosen) & (pooled["metric"] == "observed_over_expected")]
    return [
        f"Calibration differs between centres: in a new one, expect an observed/expected of "
        f"{interval(row.new_low, row.new_high)}. Check the risks wherever the model is to be used."
        for row in own.dropna(subset="new_low").itertuples()
        if row.p < _ALPHA and row.tau > _MATERIAL
    ]


def _about_reach(result: StudyResult) -> str:
    data = result.manifest.config.data
    if data.split_by:
        return f"Scores are from leaving out each {data.split_by} in turn. The saved model was fitted on them all."
    if data.test_where:
        return "Scores are from the subjects that --test-where picks. The saved model was fitted on them too."
    return "Validation here is internal. Another hospital or era may do worse."


def thin_follow_up(held_out: HeldOut, time: float, unit: str | None) -> list[str]:
    """For each outer quarter of predicted risk that censoring has all but emptied by `time`, a sentence."""
    y = held_out.followed
    predicted = held_out.chance_by(time)
    if y.entry is not None or np.ptp(predicted) == 0:
        return []
    low, high = np.quantile(predicted, [0.25, 0.75])
    is_observed = (y.left >= time) & (y.right > time)
    is_ruled_out = ended_otherwise(y) & (y.left < time)
    is_lost = ~y.event & ~is_ruled_out & (y.left < time)
    found = []
    for name, members in (("highest", predicted >= high), ("lowest", predicted <= low)):
        observed = is_observed[members].sum()
        lost = is_lost[members].mean()
        # A competing event empties a group too, but leaves no doubt about the risk.
        if observed < _FEW_OBSERVED and lost >= max(_SOME_LOST, is_ruled_out[members].mean()):
            found.append(
                f"At {time_text(time, unit)}, follow-up without an event reaches {observed} of the {members.sum():,} "
                f"subjects in the {name}-risk quarter, so their observed risk is largely extrapolated. "
                "Judge calibration at an earlier time."
            )
    return found


def _about_calibration(result: StudyResult) -> list[str]:
    if result.chosen in (None, "km"):
        return []
    held_out = HeldOut.of(result, str(result.chosen))
    time = held_out.horizons[-1]
    risks = f"The risks{result.events.of} that {result.chosen} predicts by {fixed_time_text(result, time)}"
    poor = [f"{risks} are {fault}." for fault in calibration_faults(held_out.calibration(time))]
    return [*poor, *thin_follow_up(held_out, time, result.time_unit)]


def calibration_faults(found: Calibration) -> list[str]:
    """Each follows the words "the risks are"."""
    ratios = (
        ("slope", found.slope, "too extreme", "too timid"),
        ("observed/expected", found.observed_over_expected, "too high", "too low"),
    )
    faults = []
    for name, ratio, if_below, if_above in ratios:
        if ratio is None or abs(ratio.mean - 1) <= _MATERIAL:
            continue
        if ratio.low > 1 or ratio.high < 1:
            meaning = if_above if ratio.mean > 1 else if_below
            faults.append(f"{meaning}: calibration {name} {number(ratio.mean)} ({interval(ratio.low, ratio.high)})")
    ici = found.ici
    # A curve can bend away from the diagonal while both ratios are 1.
    if not faults and ici is not None and ici.mean > _MATERIAL_ICI and ici.low > 0:
        faults.append(
            f"off by {number(ici.mean)} on average ({interval(ici.low, ici.high)}): see the calibration curve"
        )
    return faults
