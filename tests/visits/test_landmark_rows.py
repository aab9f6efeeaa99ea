"""From each layout of visits to landmark rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from survtrack.cohort.visits.followed import Followed, ordered_visits
from survtrack.cohort.visits.schedule import from_landmarks, is_at_risk
from survtrack.core.errors import InputError
from survtrack.core.history import HISTORY, Pasts
from survtrack.core.outcome import Outcome

TIMES = {"landmarks": [0, 1, 2], "window": 2}


def plain(cohort):
    table = cohort.features.drop(columns=HISTORY).assign(id=cohort.ids).join(cohort.outcome.to_frame())
    return table.astype(dict.fromkeys(table.select_dtypes("category"), str)).sort_index(axis=1)


def start_stop(subjects, visits):
    rows = visits.merge(subjects)
    following = rows.groupby("id")["year"].shift(-1)
    return rows.assign(time=following.fillna(rows["time"]), event=rows["event"] * following.isna())


def test_every_layout_gives_the_same_rows(tables, read):
    subjects, visits = tables()
    expected = plain(read(subjects, visits, visit_time="year", **TIMES))
    assert expected["id"].eq("P0").sum() == (subjects["time"][0] > np.arange(3)).sum()
    firsts = visits.query("year == 0").drop(columns="year")
    long = subjects.merge(visits)
    shuffled = long.sample(frac=1, random_state=0)
    day_zero = pd.Timestamp("2001-02-03")
    dated = visits.assign(year=day_zero + pd.to_timedelta(visits["year"] * 365.25, "D"))
    ends = subjects.assign(began=day_zero, time=day_zero + pd.to_timedelta(subjects["time"] * 365.25, "D"))
    layouts = {
        "later visits": read(subjects.merge(firsts), visits.query("year > 0"), visit_time="year", **TIMES),
        "long": read(shuffled, visit_time="year", **TIMES),
        "long, with its clock found": read(long, **TIMES),
        "start-stop": read(start_stop(subjects, visits), entry="year", **TIMES),
        "dates": read(ends, dated, visit_time="year", start="began", time_unit="years", **TIMES),
    }
    for name, cohort in layouts.items():
        found, wanted = (each.sort_values(["id", "landmark"], ignore_index=True) for each in (plain(cohort), expected))
        pd.testing.assert_frame_equal(found, wanted, obj=name)


@settings(max_examples=30)
@given(
    some.lists(some.tuples(some.integers(0, 3), some.integers(-1, 5), some.none() | some.integers(1, 9)), min_size=1),
    some.integers(0, 5),
)
def test_a_row_has_what_was_known_then(rows, time):
    table = pd.DataFrame(rows, columns=["subject", "time", "x"], dtype=float).drop_duplicates(["subject", "time"])
    visits = ordered_visits(table["subject"].to_numpy(int), table["time"].to_numpy(), table[["x"]])
    found = Followed(pd.DataFrame(index=range(4)), visits).everyone_at(time)
    pasts = Pasts.of(found[HISTORY])
    for subject in range(4):
        known = table[(table["subject"] == subject) & (table["time"] <= time)].dropna().sort_values("time")
        last = known.iloc[-1] if len(known) else {"x": np.nan, "time": np.nan}
        np.testing.assert_equal([found["x"][subject], pasts.last_time("x")[subject]], [last["x"], last["time"]])
        measured = pasts.measured("x")
        assert measured.values[measured.rows == subject].tolist() == known["x"].tolist()


def test_outcomes_from_a_landmark():
    y = Outcome.competing_risks([1, 2, 3, 4, 9, 9, 5], [1, 1, 1, 2, 1, 2, 0], entry=[0, 0, 0, 0, 0, 0, 3])
    assert is_at_risk(y, 2).tolist() == [False, False, True, True, True, True, False]
    own = from_landmarks(y[2:6], np.full(4, 2.0), 3)
    assert (own.left.tolist(), own.event.tolist()) == ([1, 2, 3, 3], [True, False, False, False])
    assert own.competing.tolist() == [0, 1, 0, 0]
    intervals = Outcome.interval([1, 1, 1, 6], [2, 4, np.inf, 8])
    assert is_at_risk(intervals, 2).tolist() == [False, True, False, True]
    own = from_landmarks(intervals[[1, 3]], np.full(2, 2.0), 3)
    assert (own.left.tolist(), own.right.tolist()) == ([0, 4], [2, 6])


def test_times_are_chosen_and_late_visits_counted(tables, read):
    subjects, visits = tables()
    late = subjects[:7].assign(year=subjects["time"], marker=1.0, grade="low")[visits.columns]
    cohort = read(subjects, pd.concat([visits, late]), visit_time="year")
    notes = " ".join(cohort.notes)
    assert "and not used: 7." in notes
    assert "Set your own with --landmarks and --window" in notes
    assert cohort.fingerprint == read(subjects, visits, visit_time="year").fingerprint
    assert cohort.landmarks.min() == 0 < cohort.landmarks.max() <= subjects["time"].quantile(0.9) - cohort.window


def test_a_countdown_among_the_visits_is_left_out(tables, read):
    subjects, visits = tables()
    visits["remaining"] = visits["id"].map(subjects.set_index("id")["time"]) - visits["year"]
    cohort = read(subjects, visits, visit_time="year", **TIMES)
    assert cohort.followed.markers == ["marker", "grade"]
    assert "remaining" in cohort.left_out


def test_adni_visits(tables, read):
    subjects, _ = tables()
    rows = subjects.merge(pd.DataFrame({"k": range(6)}), "cross")
    is_ill = (rows["event"] == 1) & (rows["time"] <= rows["k"])
    table = pd.DataFrame(
        {
            "RID": rows["id"].str[1:],
            "VISCODE": "m" + (12 * rows["k"]).astype(str),
            "EXAMDATE": pd.Timestamp("2006-03-01") + pd.to_timedelta(365 * rows["k"] + rows.index // 6, "D"),
            "DX_bl": "LMCI",
            "DX": np.where(is_ill, "Dementia", "MCI"),
            "MMSE": 30 - rows["k"] - rows.index // 6 % 4,
            "Years_bl": rows["k"],
        }
    )
    assert read(table).landmarks is None
    cohort = read(table, landmarks=[365, 730], window=730)
    assert cohort.followed.markers == ["MMSE"]
    assert (cohort.features["MMSE at baseline"] - cohort.features["MMSE"] == cohort.landmarks / 365).all()
    assert (cohort.landmarks == 730).sum() == (~is_ill[rows["k"] == 2]).sum()


def test_mistakes_are_named(tables, read):
    subjects, visits = tables()
    periods = start_stop(subjects, visits)
    inner = periods.index[periods["id"].duplicated(keep="last")][0]
    with_times = {"visit_time": "year"}
    cases = {
        "with --visit-time": (subjects, visits, {}),
        "999": (subjects, visits.assign(marker=visits["marker"].mask(visits["year"] > 4, -999)), with_times),
        "share no id": (subjects, visits.assign(id="Q" + visits["id"]), with_times),
        "on the outcome's clock": (subjects, visits.assign(year=365 * visits["year"]), with_times),
        "Nobody is followed from landmark 365": (subjects, visits, with_times | {"landmarks": [365], "window": 1}),
        "keep --window at or below": (subjects, visits, with_times | {"landmarks": [4], "window": 8}),
        "their visits with --history": (subjects, None, TIMES),
        "No column that the study may use changes": (subjects, visits, with_times | {"features": ["arm"]}),
        "Recurrent events": (
            periods.assign(event=periods["event"].mask(periods.index == inner, 1)),
            None,
            {"entry": "year"},
        ),
        "gap or overlap": (
            periods.assign(time=periods["time"] - 0.1 * (periods.index == inner)),
            None,
            {"entry": "year"},
        ),
        "Give each subject one outcome": (periods, None, with_times),
    }
    for message, (table, history, options) in cases.items():
        with pytest.raises(InputError, match=message):
            read(table, history, **options)


def test_paquid_visits_give_intervals(real_data, read):
    path = real_data / "cohorts/paquid_cognitive/visits.csv"
    cohort = read(path, visits=True, time="age", event="dem", onset="agedem", landmarks=[3, 6], window=5)
    assert cohort.outcome.has_intervals
    assert cohort.followed.markers == ["MMSE", "BVRT", "IST", "HIER", "CESD"]


def test_a_bad_cell_at_a_first_visit_is_placed_in_the_visits_own_file(tables, read):
    subjects, visits = tables()
    row = visits.index[visits["id"] == "P9"][0]
    visits["marker"] = visits["marker"].astype(object).mask(visits.index == row, "about 6")
    with pytest.raises(InputError, match=rf"history\.csv, column 'marker': data row {row + 1} "):
        read(subjects, visits, visit_time="year")
