"""What a validation found, in plain words."""

import pandas as pd

from survtrack.report.cautions import FEW_EVENTS, calibration_faults, thin_follow_up
from survtrack.report.held_out import HeldOut
from survtrack.report.wording import fixed_time_text, interval, number
from survtrack.stats.paired import Estimate
from survtrack.study.results.caveats import HIDDEN_ONSETS, ONE_VISIT
from survtrack.study.results.evidence import RECALIBRATED
from survtrack.study.results.validation import TRAINING_COHORT, Validation

# Calibration is called sound only if the intervals rule out errors of this factor.
_RULED_OUT = 1.5
_LARGE_DIFFERENCE = 0.5
_NAMES = {"observed_over_expected": "observed/expected", "calibration_slope": "slope", "ibs": "IBS"}


def verdict(validation: Validation) -> tuple[str, list[str]]:
    """A headline, and the findings behind it."""
    if TRAINING_COHORT in validation.notes:
        return TRAINING_COHORT, []
    scores = _estimates(validation.scores)
    scored = validation.scored
    held_out = HeldOut.of(scored, scored.chosen)
    time = held_out.horizons[-1]
    risks = f"risks{scored.events.of} by {fixed_time_text(scored, time)}"
    faults = calibration_faults(held_out.calibration(time))
    is_worse = validation.excess_ibs.low > 0 and not {ONE_VISIT, HIDDEN_ONSETS} & set(validation.notes)

    findings = [f"Its {risks} are {fault}." for fault in faults]
    if not faults and (each := _listed_scores(scores, ["observed_over_expected", "calibration_slope"])):
        findings.append(f"Calibration: {each}.")
    if is_worse:
        excess = validation.excess_ibs
        findings.append(f"Its IBS exceeds that of this cohort's own curve by {_with_interval(excess)}.")
    if faults:
        kinds = " and ".join(fault.partition(":")[0].partition(" (")[0] for fault in faults)
        about_risks = f"Its {risks} are {kinds}, and should not be used here as they are."
    elif _is_shown_calibrated(scores):
        about_risks = f"Its {risks} are close to what happened."
    else:
        about_risks = f"This cohort cannot show whether its {risks} are right."
    sentences = [_ranking(validation, scores), about_risks]
    if is_worse:
        sentences.append("It predicts worse than giving everyone this cohort's average risk.")
    if "c_index" in scores and ONE_VISIT not in validation.notes:
        findings.append(_about_c(validation, scores["c_index"]))
    findings += _about_case_mix(validation.case_mix) + thin_follow_up(held_out, time, scored.time_unit)
    if validation.facts["events"] < FEW_EVENTS:
        findings.append(f"A validation needs about {FEW_EVENTS} events, and this has {validation.facts['events']}.")
    if validation.recalibrated_scores is not None:
        findings.append(_about_update(validation, _estimates(validation.recalibrated_scores)))
    elif faults or is_worse:
        findings.append(
            "--recalibrate fits a new baseline risk and slope to this cohort. It cannot improve the ranking."
        )
    return " ".join(sentences), findings


def _estimates(scores: pd.DataFrame) -> dict[str, Estimate]:
    return {row.metric: Estimate(row.value, row.low, row.high) for row in scores.itertuples()}


def _with_interval(estimate: Estimate) -> str:
    bounds = interval(estimate.low, estimate.high)
    return number(estimate.mean) + (f" ({bounds})" if bounds else "")


def _listed_scores(scores: dict[str, Estimate], names: list[str]) -> str:
    return ", ".join(f"{_NAMES[name]} {_with_interval(scores[name])}" for name in names if name in scores)


def _ranking(validation: Validation, scores: dict[str, Estimate]) -> str:
    """With one visit a subject C can mislead, and the slope shows whether higher predictions mean more events."""
    name, chance = ("calibration_slope", 0.0) if ONE_VISIT in validation.notes else ("c_index", 0.5)
    found = scores.get(name, Estimate(chance))
    if found.low > chance:
        return "The model ranks this cohort's subjects better than chance."
    if found.high < chance:
        return "The model ranks this cohort's subjects the wrong way round."
    return "This cohort does not show that the model ranks subjects better than chance."


def _is_shown_calibrated(scores: dict[str, Estimate]) -> bool:
    ratios = [scores.get(name) for name in ("calibration_slope", "observed_over_expected")]
    return all(ratio and ratio.low > 1 / _RULED_OUT and ratio.high < _RULED_OUT for ratio in ratios)


def _about_c(validation: Validation, c_index: Estimate) -> str:
    earlier = validation.facts.get("development_c_index")
    return f"C is {_with_interval(c_index)}" + (f", and was {number(earlier)} in development." if earlier else ".")


def _about_case_mix(case_mix: pd.DataFrame) -> list[str]:
    names = case_mix.loc[case_mix["standardised_difference"].abs() > _LARGE_DIFFERENCE, "column"].unique()
    return [f"The cohorts differ by over half a standard deviation in {', '.join(names)}."] if len(names) else []


def _about_update(validation: Validation, scores: dict[str, Estimate]) -> str:
    each = _listed_scores(scores, list(_NAMES))
    if before := _estimates(validation.scores).get("ibs"):
        each += f", where the IBS was {number(before.mean)}"
    held_out = HeldOut.of(validation.scored, RECALIBRATED)
    remaining = calibration_faults(held_out.calibration(held_out.horizons[-1]))
    still = f" Its risks are still {'; and '.join(remaining)}." if remaining else ""
    return f"Recalibrated, in cross-validation: {each}.{still} That update has had no external validation."
