import numpy as np
import pandas as pd
import pytest

from survtrack.files.bundled import BUNDLED
from tests.helpers import cohort_table

TABLE = cohort_table(200)
TIME, DIED, RNG = TABLE["time"], TABLE["event"] == 1, np.random.default_rng(0)

LEAKS = {
    "time of the dead": (TIME * 365).round().where(DIED),
    "time of the living": TIME.mask(DIED),
    "log time": np.log(TIME),
    "whole years": np.floor(TIME),
    "time to recurrence": TIME.where(RNG.random(200) < 0.5, TIME * RNG.random(200)) * 12,
    "age at exit": TABLE["age"] + TIME,
    "survival class": pd.cut(TIME, [0, 0.5, 1, 9], labels=["short", "middling", "long"]),
    "status in words": np.where(DIED, RNG.choice(["of disease", "of other cause"], 200), "well"),
    "cause, often unrecorded": pd.Series(RNG.choice(["heart", "cancer", None], 200)).where(DIED),
    "measured in those who lasted": pd.Series(RNG.normal(size=200)).where(TIME > 1),
    "row number": np.arange(200),
    "record code": [f"R{code}" for code in RNG.permutation(200)],
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_left_out_whatever_its_name(read, kind):
    cohort = read(TABLE.assign(v=LEAKS[kind]))
    assert list(cohort.left_out) == ["v"]
    assert f"Left out ({cohort.left_out['v']}): v." in cohort.notes
    assert cohort.features.columns.tolist() == ["marker", "stage", "age", "site"]


def test_keep_brings_a_column_back(read):
    assert "days_to_death" in read(TABLE.assign(days_to_death=TIME), keep="days_to_death").features


def test_outcome_names_are_left_out_and_their_look_alikes_stay(read):
    outcomes = ["days_to_death", "PFS.time", "Vital Status", "causeOfDeath", "dfs_months", "last_follow_up"]
    honest = ["father_age_at_death", "cell_death_score", "iop_os", "OS9", "recurrence", "ecog_status"]
    assert list(read(TABLE.assign(**{name: RNG.normal(size=200) for name in outcomes + honest})).left_out) == outcomes


def test_a_leak_is_found_among_thousands_of_genes(read):
    genes = pd.DataFrame(RNG.normal(size=(200, 1000)).round(2)).add_prefix("g").assign(g7=TIME * 12, g8=DIED * 1)
    genes.set_axis(TABLE["id"]).T.to_csv("genes.csv")
    assert list(read(TABLE, omics="genes.csv").left_out) == ["g7", "g8"]
    assert list(read(TABLE.join(genes)).left_out) == ["g7", "g8"]


@pytest.mark.parametrize("n", [15, 40, 300, 3000])
def test_honest_strong_predictors_stay(read, n):
    """A score with C near 0.9, a tenfold hazard, and an entry year that fixes every censoring time."""
    rng = np.random.default_rng(n)
    score, high_grade, year = rng.normal(size=n), rng.random(n) < 0.4, rng.uniform(2000, 2010, n)
    onset = rng.exponential(5 * np.exp(-3.5 * score) / np.where(high_grade, 10, 1))
    outcome = {"time": np.minimum(onset, 2012 - year), "event": (onset <= 2012 - year) * 1}
    subtype_only = np.where(high_grade, rng.normal(size=n), np.nan)
    assert not read(pd.DataFrame(outcome | {"a": score, "b": high_grade, "c": year, "d": subtype_only})).left_out


def test_a_real_cause_of_death_is_found_by_its_gaps(read):
    from sksurv.datasets import load_flchain

    X, y = load_flchain()
    assert list(read(X.assign(time=y["futime"], event=y["death"])).left_out) == ["chapter"]


def test_no_column_of_a_bundled_cohort_is_left_out(read):
    assert not any(read(name).left_out for name in BUNDLED)


def test_no_column_of_a_prepared_real_cohort_is_left_out(read, real_data):
    tables = sorted(real_data.glob("cohorts/*/clinical.csv"))
    assert len(tables) > 10
    for table in tables:
        matrix = table.with_name("expression.csv.gz")
        assert not read(table, omics=str(matrix) if matrix.exists() else None).left_out, table


@pytest.mark.parametrize("names", [("rtime", "recur"), ("v", "w"), ("months_to_mets", "mets")])
def test_an_endpoints_flag_goes_with_its_time(read, names):
    time, flag = names
    relapsed = np.arange(200) % 5 < 2
    table = TABLE.assign(radio=np.arange(200) % 2, **{time: TIME.mask(relapsed, TIME / 3), flag: relapsed * 1})
    assert set(read(table).left_out) == {time, flag}
    assert list(read(table, features=f"radio,{flag}").features) == ["radio"]


def test_a_name_alone_drops_no_flag_or_baseline_state(read):
    assert "vaccines_up_to_date" in read(TABLE.assign(vaccines_up_to_date=np.arange(200) % 2)).features
    portal = TABLE.rename(columns={"id": "PATIENT_ID", "time": "OS_MONTHS", "event": "OS_STATUS"})
    baseline = {"Inferred Menopausal State": np.resize(["Pre", "Post"], 200), "Vital Capacity": TABLE["marker"] + 4}
    assert not read(portal.assign(**baseline)).left_out
