import pytest

import survtrack as st
from benchmarks.verdicts import EQUAL, UNEQUAL, claimed_winner
from survtrack.report.cautions import cautions
from survtrack.report.verdict import verdict
from tests.helpers import cohort_table


def run(table):
    table.to_csv("cohort.csv", index=False)
    return st.run_study("cohort.csv", "out", models="cox", trials=0, jobs=1, tracking={"enabled": False})


@pytest.mark.parametrize(("effects", "runs", "least", "most"), [(EQUAL, 60, 0, 7), (UNEQUAL, 30, 16, 30)])
def test_claims_are_rare_between_equals_and_usual_with_a_gap_of_five_points(effects, runs, least, most):
    # At a true rate of 5%, more than 7 claims in 60 has a chance of 1%.
    assert least <= sum(claimed_winner(effects, seed) is not None for seed in range(runs)) <= most


def test_a_real_signal_is_called_clear():
    assert "cox has the best IBS. It is clearly better than a model with no covariates." in verdict(
        run(cohort_table(800))
    )


def test_noise_is_not_called_clear_and_a_small_cohort_is_warned_of():
    table = cohort_table(60)
    result = run(table[["id", "time", "event"]].join(cohort_table(60, seed=1).iloc[:, 3:]))
    assert "clearly" not in verdict(result)[0]
    assert f"With {table['event'].sum()} events" in " ".join(cautions(result))
