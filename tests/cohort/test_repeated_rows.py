"""Several rows of one subject: two eyes, visits, start-stop rows and endpoints."""

import numpy as np
import pandas as pd
import pytest

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_subjects
from survtrack.cohort.subjects import open_subjects
from survtrack.cohort.suggestions import suggested_options
from tests.helpers import cohort_table

N = 80
RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "id": RNG.permutation(N) + 100,
        "time": RNG.uniform(0.5, 8, N).round(2),
        "event": RNG.integers(0, 2, N),
        "age": RNG.normal(60, 9, N).round(1),
    }
)


def repeated(counts):
    rows = PEOPLE.loc[PEOPLE.index.repeat(counts)]
    return rows.assign(k=rows.groupby("id").cumcount()).reset_index(drop=True)


def visits():
    rows = repeated(np.ceil(PEOPLE["time"]).astype(int))
    return rows.assign(marker=rows["id"] % 7 + 100 * rows["k"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize("name", ["record_id", "PatientNo", "MRN", "study_id", "who"])
@pytest.mark.parametrize("form", ["{}", "P{}"])
@pytest.mark.parametrize("rows", [2, 8])
def test_an_id_that_repeats_is_a_group_under_any_name(read, name, form, rows):
    table = repeated(rows).drop(columns="k")
    cohort = read(table.drop(columns="id").assign(**{name: table["id"].map(form.format)}), features="age")
    assert cohort.groups.tolist() == np.arange(N).repeat(rows).tolist()
    assert (cohort.n_subjects, len(cohort)) == (N, N * rows)


def test_two_eyes_stay_two_rows(read):
    rng = np.random.default_rng(1)
    eyes = repeated(2).assign(time=rng.uniform(1, 8, 2 * N), event=rng.integers(0, 2, 2 * N))
    for name in ("id", "who"):
        cohort = read(eyes.rename(columns={"id": name}), group="id" if name == "id" else None)
        assert (cohort.n_subjects, len(cohort), list(cohort.features)) == (N, 2 * N, ["age", "k"])
    with pytest.raises(InputError, match="both sides of a split"):
        read(eyes, group="k")


def test_a_family_is_a_group_of_several_subjects(read):
    cohort = read(PEOPLE.assign(family_id=np.arange(N) // 2))
    assert (cohort.n_subjects, cohort.groups.max() + 1) == (N, N // 2)


def test_columns_that_restate_each_other_are_no_ids(read):
    years = PEOPLE["age"].round().astype(int)
    assert read(PEOPLE.assign(age=years, born=2020 - years, months=years * 12)).groups is None


@pytest.mark.parametrize("name", ["day", "obstime", "k"])
@pytest.mark.parametrize("group", [None, "id"])
def test_visits_with_one_outcome_give_the_first_visit(read, name, group):
    cohort = read(visits().rename(columns={"k": name}), group=group)
    assert (len(cohort), cohort.outcome.event.sum()) == (N, PEOPLE["event"].sum())
    assert list(cohort.features) == ["age", "marker"]
    assert (cohort.features["marker"] == cohort.ids.astype(int) % 7).all()
    _, new = read_subjects(DataConfig(table="cohort.csv"), cohort.recipe, [])
    assert (len(new), new["marker"].max()) == (N, 6)


def test_a_filter_cannot_choose_a_later_visit(read):
    assert len(read(visits(), where="marker > 3")) == (PEOPLE["id"] % 7 > 3).sum()


def test_visits_in_no_known_order_are_refused(read):
    table = visits().drop(columns="marker")
    table["visit"] = "V" + table.pop("k").astype(str)
    with pytest.raises(InputError, match='--where "visit = VALUE"'):
        read(table, group="id")
    assert len(read(table, where="visit = V0")) == N
    with pytest.raises(InputError, match="seem to be visits"):
        read(table.drop(columns="visit"), group="id")


def test_a_status_at_each_visit_asks_for_visits(read):
    table = visits()
    table = table.assign(event=table["event"] * (table["k"] + 1 >= table["time"]), time=table.pop("k"))
    with pytest.raises(InputError, match="--visits --id id"):
        read(table, group="id")
    assert read(table, visits=True, id="id").outcome.has_intervals


def test_start_stop_rows_ask_for_their_entry(read):
    table = visits().rename(columns={"k": "from"})
    stop = np.minimum(table["from"] + 1, table["time"])
    table = table.assign(event=table["event"] * (stop == table["time"]), time=stop)
    for group in (None, "id"):
        with pytest.raises(InputError, match="--entry from --id id"):
            read(table, group=group)
    cohort = read(table, entry="from", group="id")
    assert (cohort.n_subjects, cohort.outcome.entry.tolist()) == (N, table["from"].tolist())


@pytest.mark.parametrize("name", ["etype", "k"])
def test_a_row_for_each_endpoint_is_refused_with_the_filter_for_one(read, name):
    table = repeated(2)
    relapsed = (table["k"] == 0) & (table["id"] % 2 == 0)
    table = table.assign(time=table["time"].mask(relapsed, table["time"] / 2), event=table["event"].mask(relapsed, 1))
    table = table.rename(columns={"k": name})
    with pytest.raises(InputError, match=f'--where "{name} = 1"'):
        read(table, group="id")
    assert len(read(table, group="id", keep="id")) == 2 * N
    assert read(table, where=f"{name} = 1").outcome.left.tolist() == PEOPLE["time"].tolist()
    opened, _ = open_subjects(DataConfig(table="cohort.csv"), None, [])
    assert suggested_options(opened) == ["--id id --time time --event event"]


def test_a_count_that_keeps_starting_again_is_no_id(read):
    cohort = read(cohort_table(200).drop(columns="id").assign(year=2000 + np.arange(200) % 20))
    assert cohort.groups is None
    assert "year" in cohort.features
