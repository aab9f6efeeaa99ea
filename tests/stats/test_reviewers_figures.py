import numpy as np
import pandas as pd
import pytest

from survtrack import Outcome
from survtrack.analyses.cohort.cohort_table import CohortTable, summary_text
from survtrack.stats import sample_size
from survtrack.stats.follow_up import median_follow_up
from survtrack.stats.meta_analysis import pool
from tests.helpers import reference_json


def test_pooling_gives_metafors_answer_on_the_bcg_trials():
    ill = np.array([4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27])
    size = ill + np.array([119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886])
    other_ill = np.array([11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29])
    other_size = other_ill + np.array([128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825])
    errors = np.sqrt(1 / ill - 1 / size + 1 / other_ill - 1 / other_size)
    found = pool(np.log(ill / size * other_size / other_ill), errors)
    assert found.tau**2 == pytest.approx(0.3132, abs=1e-4)
    assert (found.mean.mean, found.mean.low, found.mean.high) == pytest.approx((-0.7145, -1.1084, -0.3207), abs=2e-4)
    assert found.i_squared == pytest.approx(1 - 12 / 152.233, abs=1e-4)


def test_rileys_criteria_give_his_example_of_recurrent_thrombosis():
    event_share = 0.065 * 2.07
    assert sample_size.greatest_r_squared(event_share) == pytest.approx(0.555, abs=1e-3)
    assert sample_size.for_shrinkage(30, 0.051) == pytest.approx(5143, abs=1)
    assert sample_size.for_optimism(30, 0.051, event_share) == pytest.approx(1039, abs=2)


def test_the_size_for_the_overall_risk_gives_the_margin_that_it_promises():
    subjects = sample_size.for_overall_risk(0.4, 2.0, 3.0)
    rate = 0.4 / 2.0
    limits = np.exp(-3.0 * (rate + np.array([-1.96, 1.96]) * np.sqrt(rate / (2.0 * subjects))))
    assert abs(limits - np.exp(-3.0 * rate)).max() == pytest.approx(0.05, abs=1e-4)


def test_follow_up_is_that_of_r(real_data):
    tables = [pd.read_csv(real_data / "competing" / name / "clinical.csv") for name in ("rotterdam", "gbsg")]
    found = [median_follow_up(Outcome.competing_risks(t["time"], t["event"], "recurrence", "censored")) for t in tables]
    assert found == reference_json("validation.json")["follow_up"]


def test_follow_up_is_unknown_where_everyone_has_the_event():
    assert median_follow_up(Outcome.right_censored([1, 2, 3], [1, 1, 1])) is None


def test_a_skewed_column_gets_its_median():
    rng = np.random.default_rng(0)
    columns = pd.DataFrame({"nodes": rng.geometric(0.2, 201), "age": rng.normal(60, 9, 201)})
    y = Outcome.right_censored(np.ones(201), rng.random(201) < 0.5)
    table = CohortTable().describe(columns, y, None, {}).set_index("column")
    assert table["test"].tolist() == ["Kruskal-Wallis", "ANOVA"]
    assert table["is_skewed"].tolist() == [True, False]
    first, median, third = np.quantile(columns["nodes"], [0.25, 0.5, 0.75])
    assert summary_text(table.loc["nodes"], "all", True) == f"{median:g} [{first:g} to {third:g}]"
