"""Outcomes, ids and the choice of rows and columns."""

import re

import numpy as np
import pandas as pd
import pytest

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort, read_subjects
from tests.helpers import cohort_table


@pytest.mark.parametrize(
    "words", [(1, 0), ("TRUE", "FALSE"), ("Dead", "Alive"), ("1:DECEASED", "0:LIVING"), ("1:Recurred", "0:Free")]
)
def test_usual_event_codings_are_read_alike(read, words):
    table = cohort_table()
    cohort = read(table.assign(event=np.where(table["event"], *words)))
    assert (cohort.outcome.event == table["event"]).all()
    assert f"event = {words[0]};" in cohort.notes[0]


@pytest.mark.parametrize(("column", "values"), [("status", [1, 2]), ("status", [0, 1, 2]), ("censored", [0, 1])])
def test_an_ambiguous_event_column_asks(read, column, values):
    table = cohort_table(30).drop(columns="event").assign(**{column: np.resize(values, 30)})
    with pytest.raises(InputError, match=rf"1 \({30 // len(values)} rows\).*--event-value"):
        read(table, time="time", event=column)
    assert (read(table, time="time", event=column, event_value="1").outcome.event == (table[column] == 1)).all()


def test_several_values_can_mean_the_event(read):
    assert read(cohort_table(30).assign(event=np.resize([0, 1, 2], 30)), event_value="1,2").outcome.event.sum() == 20


def test_every_kind_of_interval_in_one_table(read):
    y = read(pd.DataFrame({"left": [3, 0, None, 3, 3, 0], "right": [3, 3, 3, np.inf, None, 0]})).outcome
    assert y.left.tolist() == [3, 0, 0, 3, 3, 0]
    assert y.right.tolist() == [3, 3, 3, np.inf, np.inf, 0]


@pytest.mark.parametrize(
    ("kind", "column", "value"),
    [("right", "time", -1), ("right", "entry", 99), ("interval", "left", 99), ("interval", "entry", 99)],
)
def test_an_impossible_row_is_named_with_the_filter_that_drops_it(read, kind, column, value):
    table = cohort_table(40, kind).assign(entry=0.0)
    row = 6 if kind == "right" else np.flatnonzero(np.isfinite(table["right"]))[0]
    table.loc[row, column] = value
    with pytest.raises(InputError, match=rf"cohort\.csv, column .*'{column}'.* in data row {row + 1}\.") as refusal:
        read(table, entry="entry")
    cohort = read(table, entry="entry", where=re.search('--where "(.*)"', str(refusal.value))[1])
    assert cohort.ids.tolist() == table["id"].drop(row).tolist()


def test_no_row_goes_uncounted(read):
    table = cohort_table(60)
    table.loc[:4, "time"], table.loc[3:7, "event"] = np.nan, np.nan
    cohort = read(table, where="id != 0059")
    assert [(step.count, step.left_out) for step in cohort.flow] == [(60, 0), (59, 1), (51, 8)]
    assert "Rows with no outcome: 8 left out, 51 remain." in cohort.notes
    assert cohort.unlabeled is None
    assert "0059" not in " ".join(cohort.notes)


def test_a_repeated_id_needs_a_group(read):
    table = cohort_table(40).assign(id=np.arange(40) // 2)
    with pytest.raises(InputError, match="--group id"):
        read(table)
    assert read(table, group="id").groups.tolist() == table["id"].tolist()
    assert read(cohort_table(40).assign(patient=table["id"])).groups.tolist() == table["id"].tolist()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%Y-%m-%d %H:%M"])
def test_times_come_from_dates(read, form):
    table = cohort_table(40)
    days = (table.pop("time") * 365).round()
    start = pd.Series(pd.date_range("2010-01-01", periods=40, freq="17D"))
    end = (start + pd.to_timedelta(days, "D")).dt.strftime(form)
    table["diagnosed"] = start.dt.strftime(form)
    cohort = read(table.assign(ended=end), start="diagnosed", time="ended", event="event")
    assert (cohort.outcome.left.tolist(), cohort.outcome.unit) == (days.tolist(), "days")
    assert cohort.left_out == {"diagnosed": "dates"}
    died = table.pop("event") == 1
    two = table.assign(died=end.where(died), seen=end.mask(died))
    y = read(two, start="diagnosed", time="died", last_seen="seen", time_unit="weeks").outcome
    assert (y.event == died).all()
    np.testing.assert_allclose(y.left, days / 7)


def test_dates_that_could_be_either_way_round_ask(read):
    table = pd.DataFrame({"a": ["01/02/2020", "03/04/2020"], "time": ["01/03/2020", "03/05/2020"], "event": 1})
    with pytest.raises(InputError, match=r"01/02/2020.*--date-order"):
        read(table, start="a")
    with pytest.raises(InputError, match="--start"):
        read(table, date_order="dmy")
    assert read(table, start="a", date_order="dmy").outcome.left.tolist() == [29, 30]
    assert read(table, start="a", date_order="mdy").outcome.left.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("stage = LATE", "stage == 'late'"),
        ("age >= 60 and stage != late", "age >= 60 and stage != 'late'"),
        ("site in (a, 'b') or marker < -1 and age is missing", "site in ['a', 'b'] or (marker < -1 and age != age)"),
        ("site != a", "site in ['b', 'c']"),
        ("not age > 60", "not age > 60"),
        ("`marker` > time", "marker > time"),
    ],
)
def test_filters_agree_with_pandas(read, text, query):
    table = cohort_table()
    assert read(table, where=text).ids.tolist() == table.query(query)["id"].tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('ran', 'w')", "is no condition"),
        ("age > open('ran', 'w')", "with a number or a column"),
        ("(age > 3 or age < 1) and site = a", "without brackets"),
        ("stage != lat", "has no 'lat'. It holds early, late"),
        ("age > 500", "no row is left"),
    ],
)
def test_a_bad_filter_is_explained_and_never_run(read, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(cohort_table(), where=text)
    assert not (tmp_path / "ran").exists()


def test_columns_are_chosen_by_name_in_any_case(read):
    assert read(cohort_table(), features="AGE,Marker").features.columns.tolist() == ["marker", "age"]
    assert read(cohort_table(), drop="Site").features.columns.tolist() == ["marker", "stage", "age"]
    with pytest.raises(InputError, match="is the id, group or outcome"):
        read(cohort_table(), features="age,time")


def test_rows_with_no_outcome_can_be_kept_apart(read):
    table, others = cohort_table(60), cohort_table(70, seed=3)[55:].drop(columns=["time", "event"])
    table.loc[:4, "time"] = np.nan
    others.assign(stage=others["stage"].str.upper()).to_csv("others.csv", index=False)
    pd.DataFrame({"id": [f"{i:04d}" for i in range(1, 70)], "gene": np.arange(1, 70) % 7}).to_csv("m.csv", index=False)
    cohort = read(table, use_unlabeled=True, unlabeled="others.csv", omics="m.csv")
    kept = [*range(1, 5), *range(60, 70)]
    assert cohort.unlabeled.index.astype(int).tolist() == kept
    assert cohort.unlabeled.columns.equals(cohort.features.columns)
    assert cohort.unlabeled["gene"].tolist() == [i % 7 for i in kept]
    assert set(cohort.unlabeled["stage"]) == {"early", "late"}
    assert cohort.fingerprint != read(table, omics="m.csv").fingerprint


def test_new_subjects_are_read_as_the_training_rows_were(read):
    table = cohort_table(60).assign(code=np.resize(["01", "02", "2b"], 60), dose=np.resize([1.5, 999, 3], 60))
    cohort = read(table, missing="999")
    new = table[:2].drop(columns=["time", "event"]).assign(stage=table["stage"].str.upper()).rename(columns=str.title)
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    ids, columns = read_subjects(DataConfig(table="new.csv"), cohort.recipe, [])
    assert ids.tolist() == ["0000", "0001"]
    pd.testing.assert_frame_equal(columns[cohort.features.columns], cohort.features[:2], check_categorical=False)


def test_a_second_cohort_keeps_the_columns_of_the_first(read):
    table = cohort_table()
    recipe = read(table).recipe
    table.assign(marker=table["time"]).to_csv("second.csv", index=False)
    assert "marker" not in read("second.csv").features
    assert "marker" in read_cohort(DataConfig(table="second.csv"), recipe).features


def test_bundled_cohorts_hold_baseline_columns_only(read):
    assert "chapter" not in read("flchain").features
    assert len(read("gse7390").omics) == 76
