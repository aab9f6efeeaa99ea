import numpy as np
import pandas as pd
import pytest

from benchmarks.validation_verdicts import KINDS, claims, frozen, simulate, validated
from survtrack import Outcome, load_model
from survtrack.report.validation_verdict import verdict
from tests.helpers import reference_json

pytestmark = pytest.mark.usefixtures("bare_reports")

COLUMNS = ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]
QUIET = "tracking.enabled=false"


def values(scores):
    return scores.set_index("metric")["value"]


@pytest.mark.parametrize("kind", ["competing", "single"])
def test_calibration_and_net_benefit_on_gbsg_are_those_of_r(real_data, kind):
    def read(name):
        table = pd.read_csv(real_data / "competing" / name / "clinical.csv")
        y = Outcome.competing_risks(table["time"], table["event"], "recurrence", "censored")
        return table[COLUMNS], y if kind == "competing" else y.of_cause(0)

    r = reference_json("validation.json")
    found = validated(frozen(*read("rotterdam")), *read("gbsg"), horizon=1826)
    scores = values(found.scores)
    risk = found.predictions["incidence_1826"] if kind == "competing" else 1 - found.predictions["survival_1826"]
    assert risk.mean() == pytest.approx(r[f"{kind}_mean_risk"][0], abs=1e-3)
    # R's observed risk has no covariates, and its slope with competing risks is from pseudo-values.
    assert scores["observed_over_expected"] == pytest.approx(r[f"{kind}_ratio"][0], rel=0.03)
    assert scores["calibration_slope"] == pytest.approx(r[f"{kind}_slope"][0], abs=0.1 if kind == "competing" else 0.01)
    benefit = found.net_benefit.set_index("threshold")["net_benefit"]
    np.testing.assert_allclose(benefit[r["thresholds"]], r[f"{kind}_benefit"], atol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_right_model_is_not_accused_and_noise_is_not_praised(kind):
    # A model is only right if it had subjects enough: on 1,500, that of illness has a true slope of 1.14.
    right = validated(frozen(*simulate(kind, 4000, 0)), *simulate(kind, 300, 1))
    assert claims(right) == {"ranks": True, "accused": False, "worse": False}
    noise = validated(frozen(*simulate(kind, 300, 2, effect=0)), *simulate(kind, 300, 3, effect=0))
    # Where death competes, the age at which it strikes does rank the risk of the event.
    assert kind in ("competing", "illness") or not claims(noise)["ranks"]
    assert "are close to what happened" not in verdict(noise)[0]


@pytest.mark.parametrize("kind", ["right", "interval", "entry", "competing"])
def test_risks_that_are_too_low_are_named_and_recalibration_mends_them(kind):
    found = validated(frozen(*simulate(kind, 1500, 0, rate=0.1)), *simulate(kind, 400, 1), recalibrate=True)
    headline, findings = verdict(found)
    assert "too low" in headline
    assert "worse than giving everyone" in headline
    assert values(found.scores)["observed_over_expected"] > 1.8
    updated = values(found.recalibrated_scores)
    assert updated["observed_over_expected"] == pytest.approx(1, abs=0.06)
    assert updated["ibs"] < values(found.scores)["ibs"] - 0.02
    assert "in cross-validation" in findings[-1]


def test_a_weight_of_two_counts_as_two_subjects():
    saved = frozen(*simulate("right", 500, 0))
    X, y = simulate("right", 200, 1)
    weights = np.where(y.event, 2, 1)
    copies = np.repeat(np.arange(200), weights)
    weighted = validated(saved, X, y, weights=weights * 1.0)
    copied = validated(saved, X.iloc[copies].reset_index(drop=True), y[copies])
    names = ["ibs", "observed_over_expected", "calibration_slope"]
    np.testing.assert_allclose(values(weighted.scores)[names], values(copied.scores)[names], rtol=0.02)
    np.testing.assert_allclose(weighted.net_benefit["net_benefit"], copied.net_benefit["net_benefit"], atol=1e-9)


def test_no_outcome_reaches_its_own_recalibrated_prediction():
    saved = frozen(*simulate("right", 500, 0))
    X, y = simulate("right", 200, 1)
    subject = np.flatnonzero(y.event & (y.left < 0.5))[0]
    later = np.where(np.arange(200) == subject, 1.9, y.left)
    risks = []
    for outcome in (y, Outcome.right_censored(later, y.event)):
        table = validated(saved, X, outcome, recalibrate=True).scored.predictions
        risks.append(table[table["model"] == "recalibrated"].set_index(np.arange(200))["risk"])
    assert risks[0][subject] == risks[1][subject]
    assert (risks[0] != risks[1]).mean() > 0.7


def test_the_updated_model_is_saved_and_the_cohorts_are_set_side_by_side(cli):
    for name, seed, rate in (("old", 0, 0.1), ("new", 1, 0.35)):
        X, y = simulate("competing", 400, seed, rate=rate)
        event = np.where(y.event, "relapse", np.where(y.had_competing, "death", "censored"))
        X = X.assign(age=X["age"] + seed, arm=["a", "b"] * 200)
        X.loc[0, "arm"] = "unseen" if seed else "a"
        X.assign(time=y.left, event=event).to_csv(f"{name}.csv", index=False)
    study = ["--event-value", "relapse", "--models", "cox", "--choose", "cox", "--trials", 0, "--folds", 2, "--jobs", 1]
    assert cli("run", "old.csv", QUIET, "taus=[2]", *study, "--out", "a")[0] == 0
    code, printed, errors = cli("validate", "a", "new.csv", QUIET, "--model", "cox", "--recalibrate", "--out", "v")
    assert code == 0, errors
    assert "over half a standard deviation in age" in printed
    assert "1 more got no prediction" in printed
    mix = pd.read_csv("v/case_mix.csv").set_index("column")
    assert mix.loc["age", "standardised_difference"] == pytest.approx(1, abs=0.2)
    risks = [load_model(place).predict_incidence(X[1:], [2.0]).mean() for place in ("a", "v")]
    observed = values(pd.read_csv("v/scores.csv"))["observed_over_expected"] * risks[0]
    assert risks[1] == pytest.approx(observed, abs=0.02)
    assert "the cohort that the model was trained on" in cli("validate", "v", "new.csv", QUIET, "--out", "w")[1]
