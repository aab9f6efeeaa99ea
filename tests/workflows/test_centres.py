import numpy as np
import pandas as pd
import pytest

from benchmarks.validation_verdicts import simulate
from survtrack import run_study
from survtrack.core.errors import InputError
from survtrack.study.design.loading import load_config
from survtrack.study.design.plan import make_plan

SIZES = {"a": 200, "b": 200, "c": 200, "perfect": 6, "pair": 2}


@pytest.fixture
def table():
    """Centre c has three times the others' hazard, and the marker orders one tiny centre perfectly."""
    parts = []
    for seed, (centre, size) in enumerate(SIZES.items()):
        X, y = simulate("competing", 200, seed, rate=0.75 if centre == "c" else 0.25)
        X, y = X[:size], y[:size]
        event = np.where(y.event, "relapse", np.where(y.had_competing, "death", "censored"))
        part = X.assign(time=y.left, event=event, centre=centre, year=2000 + np.arange(size) % 10)
        if size < 10:
            part = part.assign(
                marker=np.linspace(2, -2, size), age=0.0, time=np.linspace(0.2, 3, size), event="relapse"
            )
        parts.append(part)
    table = pd.concat(parts, ignore_index=True)
    table.to_csv("cohort.csv", index=False)
    return table


def config(**data):
    data = {"table": "cohort.csv", "event_value": "relapse", **data}
    return {"data": data, "models": ["cox"], "trials": 0, "jobs": 1, "taus": [2], "tracking": {"enabled": False}}


def test_a_tiny_centre_counts_for_little_and_a_different_one_shows(table):
    result = run_study(config(split_by="centre"), "out", progress=False)
    assert not result.failures
    by_fold = result.scores.query("model == 'cox' and metric == 'c_index'")["value"].to_numpy()
    assert by_fold[3] == 1
    assert result.means.loc["cox", "c_index"] == pytest.approx(np.average(by_fold, weights=[200, 200, 200, 6]))
    centres = result.table("centres").set_index(["metric", "centre"])
    assert centres.loc["c_index"].index.tolist() == ["a", "b", "c", "perfect"]
    assert centres.loc["c_index", "perfect"]["weight"] < 0.03
    assert centres.loc["observed_over_expected", "c"]["low"] > 1.3
    pooled = result.table("centres_pooled").set_index("metric")
    assert pooled.loc["c_index", "value"] == pytest.approx(by_fold[:3].mean(), abs=0.015)
    assert pooled.loc["observed_over_expected", "i_squared"] > 0.8
    page = (result.folder / "report.html").read_text()
    for words in ("Across centres", "reverse Kaplan-Meier", "Subjects needed"):
        assert words in page
    assert "could not be drawn" not in page


def test_a_temporal_split_tests_the_later_years_and_hides_the_year(table):
    plan = make_plan(load_config(config(test_where="year >= 2007"), {}))
    (split,) = plan.splits
    np.testing.assert_array_equal(split.is_test, table["year"] >= 2007)
    assert "year" not in plan.cohort.features
    assert not plan.has_random_splits


@pytest.mark.parametrize(
    ("data", "study", "message"),
    [
        ({"test_where": "year > 3000"}, {}, "picks no subject"),
        ({"test_where": "year ~ 3"}, {}, "--test-where: .* is no condition"),
        ({"test_where": "time > 2"}, {}, "a part of the outcome"),
        ({"test_where": "centre = pair"}, {}, "5 subjects or more"),
        ({"test_where": "year > 2005", "group": "centre"}, {}, "parts the rows of one group"),
        ({"split_by": "centre", "test_where": "year > 2005"}, {}, "Keep one"),
        ({"split_by": "centre"}, {"repeats": 2}, "decides the splits"),
        ({"split_by": "centre", "where": ["centre = a"]}, {}, "needs two centres"),
        ({"split_by": "marker"}, {}, "use --group"),
    ],
)
def test_a_split_that_cannot_work_is_refused(table, data, study, message):
    with pytest.raises(InputError, match=message):
        make_plan(load_config(config(**data), study))
