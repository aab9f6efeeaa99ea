"""An illness found at visits, with death: from two bounds, and from a table of visits."""

import numpy as np
import pandas as pd
import pytest

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort

INF = np.inf
# Each subject's statuses at visits two years apart, the year of death or last news, and whether it is a death.
HISTORIES = [([0, 0, 1, 1], 7, 1), ([0, 0], 3, 1), ([0], 1, 1), ([0, 0, 0], 5, 0), ([0, 1, 1], 4, 0), ([0, 0], 2, 0)]
EXPECTED = pd.DataFrame(
    {
        "left": [2.0, 2, 0, 4, 0, 2],
        "right": [4, INF, INF, INF, 2, INF],
        "entry": 0.0,
        "end": [7.0, 3, 1, 5, 4, 2],
        "died": [True, True, True, False, False, False],
    }
)
VISITS = pd.DataFrame(
    [
        {"id": f"s{k}", "year": 2 * visit, "ill": ill, "last": end, "dead": died, "score": 10 * k + visit}
        for k, (statuses, end, died) in enumerate(HISTORIES)
        for visit, ill in enumerate(statuses)
    ]
)
AS_VISITS = {"visits": True, "time": "year", "event": "ill"}
DEATH = {"competing_time": "last", "competing_event": "dead"}
BOUNDS = pd.concat([EXPECTED] * 3, ignore_index=True)
TABLE = BOUNDS[["left", "right"]].assign(last=BOUNDS["end"], dead=BOUNDS["died"] * 1)


def assert_outcome(cohort, expected):
    pd.testing.assert_frame_equal(cohort.outcome.to_frame(), expected)


def test_bounds_with_a_death_are_illness_and_death(read):
    cohort = read(TABLE, **DEATH)
    assert_outcome(cohort, BOUNDS)
    assert cohort.features.shape[1] == 0
    assert read_cohort(DataConfig(table="cohort.csv"), cohort.recipe).fingerprint == cohort.fingerprint
    TABLE[["left", "right"]].to_csv("second.csv", index=False)
    with pytest.raises(InputError, match="needs both"):
        read_cohort(DataConfig(table="second.csv"), cohort.recipe)


def test_without_any_death_there_is_one_kind_of_event(read):
    assert read(TABLE.assign(dead=0), **DEATH).fingerprint == read(TABLE[["left", "right"]]).fingerprint


def test_a_right_bound_that_repeats_the_left_needs_its_flag(read):
    is_ill = np.isfinite(TABLE["right"])
    table = TABLE.assign(right=TABLE["right"].where(is_ill, TABLE["left"]), ill=is_ill * 1)
    with pytest.raises(InputError, match="add --event ill"):
        read(table, **DEATH)
    cohort = read(table, event="ill", **DEATH)
    assert_outcome(cohort, BOUNDS)
    assert_outcome(read_cohort(DataConfig(table="cohort.csv"), cohort.recipe), BOUNDS)


def test_bounds_with_a_third_code_ask_for_the_time_of_death(read):
    table = TABLE.assign(state=np.select([np.isfinite(TABLE["right"]), TABLE["dead"] == 1], [1, 2], 0))
    with pytest.raises(InputError, match="--competing-time and --competing-event"):
        read(table, event="state", event_value="1")
    assert_outcome(read(table, event="state", event_value="1", **DEATH), BOUNDS)


def test_a_death_before_a_visit_is_refused_and_stale_news_is_not(read):
    with pytest.raises(InputError, match=r"'last'.*before a visit in data row 1\."):
        read(TABLE.assign(last=[3, *TABLE["last"][1:]]), **DEATH)
    assert read(TABLE.assign(last=TABLE["last"].mask(TABLE.index == 3, 1)), **DEATH).outcome.end[3] == 4


def test_visits_with_the_death_on_every_row_or_on_one(read):
    cohort = read(VISITS, **AS_VISITS, **DEATH)
    assert_outcome(cohort, EXPECTED)
    assert cohort.features.to_dict("list") == {"score": [0, 10, 20, 30, 40, 50]}
    VISITS.drop(columns=["last", "dead"]).to_csv("second.csv", index=False)
    with pytest.raises(InputError, match="needs both"):
        read_cohort(DataConfig(table="second.csv", **AS_VISITS), cohort.recipe)
    is_last = ~VISITS["id"].duplicated(keep="last")
    once = VISITS.assign(last=VISITS["last"].where(is_last), dead=VISITS["dead"].where(is_last))
    assert_outcome(read(once.sample(frac=1, random_state=0).sort_values("id"), **AS_VISITS, **DEATH), EXPECTED)


def test_a_visits_status_may_be_a_death(read):
    deaths = VISITS[VISITS["dead"] == 1].drop_duplicates("id")
    table = pd.concat([VISITS, deaths.assign(year=deaths["last"], ill=2)]).drop(columns=["last", "dead"])
    words = table.assign(ill=np.array(["well", "demented", "dead"])[table["ill"]])
    expected = EXPECTED.assign(end=[7.0, 3, 1, 4, 4, 2])
    assert_outcome(read(words, **AS_VISITS, event_value="demented"), expected)
    with pytest.raises(InputError, match="--censored"):
        read(table, **AS_VISITS, event_value="1")
    assert_outcome(read(table, **AS_VISITS, event_value="1", censored="0"), expected)


def test_a_stage_between_visits_is_no_competing_cause(read):
    stages = VISITS.assign(ill=np.where(VISITS["ill"], "dementia", np.where(VISITS["year"] == 2, "mci", "normal")))
    plain = read(VISITS, **AS_VISITS).outcome.to_frame()
    assert_outcome(read(stages, **AS_VISITS, event_value="dementia"), plain)


def test_a_flag_for_ever_dying_needs_a_time(read):
    with pytest.raises(InputError, match=r"several times.*--competing-time"):
        read(VISITS, **AS_VISITS, competing_event="dead")


def test_on_the_scale_of_age_subjects_enter_at_their_first_visit(read):
    table = VISITS.assign(year=VISITS["year"] + 70, last=VISITS["last"] + 70, birth=0)
    expected = EXPECTED.assign(**{name: EXPECTED[name] + 70 for name in ("left", "right", "entry", "end")})
    assert_outcome(read(table, **AS_VISITS, **DEATH, start="birth"), expected)


def test_adni_with_a_date_of_death_joined_to_it(read):
    day = pd.Timestamp("2010-01-01")
    table = pd.DataFrame(
        {
            "RID": VISITS["id"],
            "VISCODE": "m" + VISITS["year"].astype(str),
            "EXAMDATE": day + pd.to_timedelta(VISITS["year"], "D"),
            "DX_bl": "LMCI",
            "DX": np.where(VISITS["ill"], "Dementia", "MCI"),
            "DEATH_DATE": (day + pd.to_timedelta(VISITS["last"], "D")).where(VISITS["dead"] == 1),
        }
    )
    assert_outcome(read(table), EXPECTED.assign(end=[7.0, 3, 1, 4, 4, 2]))
    assert read(table, drop="DEATH_DATE").outcome.causes is None


def test_paquid_is_read_unedited(read, real_data):
    path = real_data / "competing/paq1000/clinical.csv"
    onset = {"left": "l", "right": "r", "event": "dementia", "entry": "e"}
    cohort = read(path, **onset, competing_time="t", competing_event="death")
    y = cohort.outcome
    assert (len(y), y.event.sum(), (y.died & ~y.event).sum()) == (1000, 186, 597)
    assert y.end == pytest.approx(pd.read_csv(path)["t"])
    assert cohort.features.columns.tolist() == read(path, **onset).features.columns.tolist() == ["certif", "gender"]
