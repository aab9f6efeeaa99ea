"""Formulas, strata and intervals: against R on rotterdam and gbsg, against formulaic, and against known truth."""

from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies
from scipy import stats

import survtrack as st
from survtrack.models.base import SurvivalModel
from survtrack.models.equation.expressions import reader_of
from survtrack.models.formula.parsing import parse_formula
from survtrack.storage import archive
from tests.helpers import censor, reference_json, simulate, simulate_causes, true_incidences

FORMULA = "ns(age, df=3) + log(nodes + 1) + sqrt(pgr) + size + grade * hormon"
# R's spline has another basis, so its terms are compared through the risks.
SAME_TERMS = ["log(nodes + 1)", "sqrt(pgr)", "size=>50", "size=20-50", "grade", "hormon", "grade:hormon"]
# For each model of R's: ours, whether events compete, and how near its risks and their limits must be.
AS_IN_R = {
    "cox": ({"name": "cox"}, False, 1e-8, 3e-4),
    "stratified": ({"name": "cox", "strata": "meno"}, False, 1e-8, 3e-4),
    # R adds up S dH from the start of each step, and its limits come from robust errors on another scale.
    "by_cause": ({"name": "cox"}, True, 2e-3, 1e-2),
    "fine_gray": ({"name": "fine_gray"}, True, 1e-7, None),
    "weibull": ({"name": "weibull"}, False, None, None),
}


@pytest.mark.parametrize("case", AS_IN_R)
def test_rotterdam_to_gbsg_equals_r(case, real_data):
    settings, compete, risk_within, limits_within = AS_IN_R[case]
    rotterdam, gbsg = (pd.read_csv(real_data / f"competing/{name}/clinical.csv") for name in ("rotterdam", "gbsg"))
    y = st.Outcome.right_censored(rotterdam["time"], rotterdam["event"] != "censored")
    if compete:
        y = st.Outcome.competing_risks(rotterdam["time"], rotterdam["event"], "recurrence", "censored")
    model = st.make_model(formula=FORMULA, **settings).fit(rotterdam, y)
    everything = reference_json("clinical.json")
    r, patients, times = everything[case], pd.DataFrame(everything["patients"]), everything["times"]
    ours = model.summary().drop_duplicates("term").set_index("term").loc[SAME_TERMS]
    in_r = [term.replace("size=", "size") for term in SAME_TERMS]
    np.testing.assert_allclose(ours["coefficient"], [r["coef"][term] for term in in_r], rtol=1e-5)
    np.testing.assert_allclose(ours["standard_error"], [r["se"][term] for term in in_r], rtol=1e-4)
    if risk_within:
        np.testing.assert_allclose(model.predict_incidence(patients, times).ravel(), r["risk"], atol=risk_within)
    if limits_within:
        limits = np.reshape(model.predict_interval(patients, times), (2, -1))
        np.testing.assert_allclose(limits, [r["low"], r["high"]], atol=limits_within)
    if "gbsg" in r:
        risks = model.predict_incidence(gbsg, [1825])[:, 0]
        summarised = [risks.mean(), *np.quantile(risks, np.arange(1, 10) / 10)]
        np.testing.assert_allclose(summarised, r["gbsg"], atol=risk_within)
    if case == "by_cause":
        each_cause = [model.model_.model_.members_[place] for place in (0, 1)]
        matrix = model.model_.design_.transform(model.prepare(patients))
        days = np.arange(times[-1] + 1.0)
        hazards = np.array([member.cumulative_hazard(matrix, days) for member in each_cause])
        as_in_r = (np.exp(-hazards.sum(axis=0))[:, :-1] * np.diff(hazards[0])).sum(axis=1)
        np.testing.assert_allclose(as_in_r, r["risk"][1::2], atol=1e-8)
    if "median" in r:
        assert model.predict_median(patients).tolist() == [np.inf if time == "NA" else time for time in r["median"]]


@pytest.mark.parametrize(
    "formula",
    [
        "cr(marker, df=4) + stage",
        "cr(marker, df=3, constraints='center') * stage",
        "cr(marker, knots=[-1, 0.5]) + np.log(age)",
        "bs(marker, df=5) + I(age > 60)",
        "poly(marker, 3) + age:stage",
        "(marker + age + stage) ** 2 - marker:age",
        "stage / marker + C(grade)",
        "{marker ** 2 / 3} + exp(-age / 50) + I(stage == 'late')",
    ],
)
def test_a_formula_is_the_model_of_formulaics_own_matrix(formula):
    X, y = simulate(300)
    X = X.assign(age=X["age"].fillna(60).round(), grade=np.arange(300) % 3)
    theirs = formulaic.model_matrix(formula, X).to_numpy(float)
    axes, sizes, _ = np.linalg.svd(theirs - theirs.mean(axis=0), full_matrices=False)
    expected = st.make_model("cox").fit(matrix := axes[:, sizes > 1e-8], y).predict_survival(matrix, [1])
    np.testing.assert_allclose(
        st.make_model("cox", formula=formula).fit(X, y).predict_survival(X, [1]), expected, atol=1e-7
    )


def test_knots_are_those_of_the_training_rows_and_are_stored_as_data():
    X, y = simulate(300)
    model = st.make_model("cox", formula="rcs(marker, 3) * stage + I(`age` ^ 2)", strata="site").fit(X[:200], y[:200])
    knots = np.quantile(X["marker"][:200], [0.1, 0.5, 0.9])
    definition = model.summary().set_index("term").loc["marker'", "definition"]
    assert all(f"{knot:.12g}" in definition for knot in knots)
    Path("model.npz").write_bytes(archive.to_bytes(model))
    loaded = archive.load(Path("model.npz"), SurvivalModel)
    np.testing.assert_array_equal(loaded.predict_interval(X, [1]), model.predict_interval(X, [1]))
    np.testing.assert_allclose(loaded.predict_survival(X[250:251], [1]), model.predict_survival(X, [1])[250:251])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"formula": "open('made', 'w')"}, "no function 'open'"),
        ({"formula": "I(age.__class__)"}, "lacks column age.__class__"),
        ({"formula": "I([age for age in marker])"}, "is not allowed"),
        ({"formula": "rcs(age, knots=open('made', 'w'))"}, "knots must be a number"),
        ({"formula": "lgo(age)"}, "Did you mean 'log'"),
        ({"formula": "time ~ age"}, "right-hand side alone"),
        ({"formula": "age +* ("}, "cannot be read"),
        ({"formula": "1"}, "has 0 terms"),
        ({"formula": "log(marker)"}, r"log\(marker\) has no value for \d+ of 100 rows"),
        ({"formula": "log(stage)"}, "is a category"),
        ({"formula": "I(stage == 'Late')"}, "Did you mean 'late'"),
        ({"formula": "rcs(age, 99)"}, "from 3 to 20"),
        ({"formula": "age + strata(site)"}, "strata: centre"),
        ({"formula": "age + site", "strata": "site"}, "no effect of its own"),
        ({"formula": "age", "features": ["age"]}, "Keep one"),
        ({"name": "weibull", "strata": "site"}, "Only `cox` and `spline_cox`"),
    ],
)
def test_a_mistake_is_named_and_no_text_is_run(settings, message):
    with pytest.raises(st.InputError, match=message):
        st.make_model(**{"name": "cox"} | settings).fit(*simulate(100))
    assert not Path("made").exists()


@given(
    strategies.lists(
        strategies.sampled_from([*"+-*:/^(){}[]`',.~|=<>2 ", "age", "log(", "rcs(", "C(", "df="]), max_size=9
    )
)
def test_any_text_is_a_formula_or_a_named_mistake(pieces):
    try:
        assert parse_formula("".join(pieces)).columns
    except st.InputError as error:
        assert str(error).startswith("Formula")


@pytest.mark.parametrize("name", ["cox", "lasso", "univariate+cox", "spline_cox", "log_logistic"])
def test_the_equation_gives_the_models_risks_with_genes_pulled_in(name):
    X, y = simulate(200)
    X = X.assign(gene=X["marker"] + np.random.default_rng(0).normal(size=200), age=X["age"].fillna(50))
    model = st.make_model(name, preparer__omics=("gene", "marker")).fit(X, y)
    new = X.assign(gene=X["gene"] * 9)
    prepared = reader_of(model.prepare(new))
    equation = model.whole_equation()
    terms = equation.values(lambda leaf: new[leaf[1]].to_numpy() if leaf[0] == "column" else prepared(leaf), 200)
    [own] = equation.predictors
    risks = equation.risks([own.intercept + terms @ own.coefficients], 0, np.array([1.0]))
    np.testing.assert_allclose(risks, model.predict_incidence(new, [1]), atol=1e-9)


def test_a_splines_joint_test_is_near_the_likelihood_ratio_test():
    X, y = simulate(600)
    small, large = (st.make_model("cox", formula=f"marker{more}").fit(X, y) for more in ("", " + rcs(age, 4)"))
    gain = large.model_.model_.log_likelihood_ - small.model_.model_.log_likelihood_
    assert large.summary()["part_p"][1] == pytest.approx(stats.chi2.sf(2 * gain, 3), abs=0.03)


def test_a_threshold_falls_on_the_users_own_values():
    X, y = simulate(300)
    X = X.assign(dose=np.random.default_rng(0).integers(0, 12, 300) / 10)
    for cut in np.arange(1, 10) / 10:
        expected = st.make_model("cox").fit((X[["dose"]] > cut).astype(int), y).coef_[0]
        found = st.make_model("cox", formula=f"I(dose > {cut})").fit(X, y).summary()["coefficient"][0]
        assert found == pytest.approx(expected)


def test_spline_cox_finds_a_bend_and_spends_no_terms_that_few_events_cannot_pay_for():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=1200), "noise": rng.normal(size=1200)})
    y = censor(rng.exponential(np.exp(-0.7 * X["x"] ** 2)), "right", rng)
    scores = [st.make_model(name).fit(X[:600], y[:600]).score(X[600:], y[600:]) for name in ("cox", "spline_cox")]
    assert scores[0] < 0.55 < 0.63 < scores[1]
    assert st.make_model("spline_cox").fit(X[:30], y[:30]).summary()["term"].tolist() == ["x", "noise", "(intercept)"]


def test_an_unseen_stratum_gets_the_mean_baseline():
    X, y = simulate(300)
    model = st.make_model("cox", features=["marker"], strata="stage").fit(X, y)
    rows = pd.DataFrame({"marker": 0.3, "stage": ["early", "late", "new"]})
    early, late, new = -np.log(model.predict_survival(rows, [1])[:, 0])
    assert new == pytest.approx(np.where(X["stage"] == "late", late, early).mean())
    assert model.predict(rows)[1] > model.predict(rows)[0]


@pytest.mark.parametrize(
    ("name", "kind"), [("weibull", "right"), ("cox", "interval"), ("fine_gray", "causes"), ("cox", "causes")]
)
def test_intervals_are_as_wide_as_refits_vary(name, kind):
    """R has no exact counterpart of these. The spread over fresh cohorts is the truth that they estimate."""
    row = pd.DataFrame({"marker": [0.8], "age": [0.0]})
    risks, errors = [], []
    for seed in range(120):
        X, y = simulate_causes(250, seed)[:2] if kind == "causes" else simulate(250, kind, seed)
        columns = ["marker", "age"] if kind == "causes" else ["marker"]
        model = st.make_model(name).fit(X[columns], y)
        risks.append(model.predict_incidence(row, [1.0]).item())
        errors.append(np.ptp(model.predict_interval(row, [1.0])) / 3.92)
    assert np.mean(errors) == pytest.approx(np.std(risks), rel=0.2)
    # Constant cause-specific hazards are not what Fine-Gray assumes.
    if (name, kind) == ("cox", "causes"):
        truth = true_incidences(np.array([[0.3 * np.exp(0.64), 0.4]]), [1.0])[0, 0, 0]
        assert np.mean(risks) == pytest.approx(truth, abs=0.03)


def test_intervals_are_refused_where_the_likelihoods_errors_do_not_hold():
    X, y = simulate(100)
    for model in (
        st.make_model("cox").fit(X, y, groups=np.arange(100) // 2),
        st.make_model("cox").fit(X, y, sample_weight=1 + y.event),
    ):
        with pytest.raises(st.InputError, match="without groups or sampling weights"):
            model.predict_interval(X, [1])
        assert model.summary()["standard_error"].isna().all()
    with pytest.raises(st.InputError, match="no equation"):
        st.make_model("km").fit(X, y).summary()


def test_the_median_is_where_survival_reaches_one_half():
    X, y = simulate(200)
    model = st.make_model("weibull").fit(X, y)
    exact = model.distribution(X).quantile([0.5])[:, 0]
    np.testing.assert_allclose(model.predict_median(X), np.where(exact <= y.follow_up, exact, np.inf), atol=1e-7)
