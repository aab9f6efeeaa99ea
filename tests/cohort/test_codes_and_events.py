"""Codes that are not values, and the event held against the rest of the table."""

import re
import shlex
import tarfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from survtrack import InputError
from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort, read_subjects
from tests.helpers import cohort_table

TABLE = cohort_table(60).round(2)
DIED = TABLE["event"] == 1
COUNTS = np.arange(60) * 7 % 40


@pytest.mark.parametrize(
    ("values", "codes"),
    [(COUNTS + 40, [999]), (COUNTS / 4, [-9, -99]), (COUNTS % 2 + 1, [9, 9]), (COUNTS, [-1, -1]), (COUNTS, [888, 999])],
)
def test_a_code_far_outside_its_column_is_a_question(read, values, codes):
    table = TABLE.assign(x=[*codes, *values[len(codes) :]], platelets=np.linspace(100, 999, 60))
    with pytest.raises(InputError, match=r"--missing.*--keep x") as refusal:
        read(table)
    missing = shlex.split(re.search("--missing (.*);", str(refusal.value))[1])[0]
    assert read(table, missing=missing).features[["x", "platelets"]].isna().sum().tolist() == [len(codes), 0]
    assert read(table, keep="x").features["x"].tolist() == table["x"].tolist()


@pytest.mark.parametrize("values", [[*COUNTS[1:] + 55, 99], COUNTS % 4 - 1, [*COUNTS[1:] % 5, 9], COUNTS - 9])
def test_true_values_that_look_like_codes_stay(read, values):
    assert read(TABLE.assign(x=values)).features["x"].tolist() == list(values)


def test_a_code_among_times_is_a_question(read):
    with pytest.raises(InputError, match="--missing time=9999"):
        read(TABLE.assign(time=TABLE["time"].mask(TABLE.index == 3, 9999)))


def test_value_labels_tell_codes_from_the_ends_of_a_scale(read):
    table = TABLE[["time", "event"]].assign(cigs=[97, 98, *COUNTS[2:]], pain=COUNTS % 11, age=[90, *COUNTS[1:]])
    labels = {"cigs": {97: "Refused", 98: "Weiss nicht"}, "pain": {0: "None", 10: "Worst"}, "age": {90: "90 or older"}}
    pyreadstat.write_sav(table, "c.sav", variable_value_labels=labels)
    assert read("c.sav").features.isna().sum().to_dict() == {"cigs": 2, "pain": 0, "age": 0}


def test_a_unit_needs_no_space(read):
    features = read(TABLE.assign(size=[f"{k}mm" for k in COUNTS], line=np.resize(["1st", "2nd"], 60))).features
    assert (features["size"].tolist(), set(features["line"])) == (COUNTS.tolist(), {"1st", "2nd"})


def test_a_minus_beside_a_plus_is_a_level(read):
    table = TABLE.assign(node=np.resize(["-", "+", "++"], 60), town=np.resize(["-", "a", "b"], 60))
    cohort = read(table)
    assert cohort.features[["node", "town"]].isna().sum().tolist() == [0, 20]
    table[:1].to_csv("new.csv", index=False)
    assert read_subjects(DataConfig(table="new.csv"), cohort.recipe, [])[1]["node"].tolist() == ["-"]


@pytest.mark.parametrize("labels", [["Median"], ["Mean (all)", "SD", "N"], ["Mittelwert"], [None]])
def test_rows_of_summaries_are_no_subjects(read, labels):
    means = TABLE[["time", "marker", "age"]].mean().round(2).to_dict() | {"event": 1}
    cohort = read(pd.concat([TABLE, pd.DataFrame([means | {"id": label} for label in labels])]))
    assert cohort.fingerprint == read(TABLE).fingerprint
    assert f"Rows of totals or other summaries: {len(labels)} left out, 60 remain." in cohort.notes


def test_merged_cells_and_a_hidden_sheet(read):
    table = TABLE.assign(arm=np.repeat(["A", "B"], 30))
    with pd.ExcelWriter("c.xlsx") as writer:
        TABLE[:20].to_excel(writer, sheet_name="Old", index=False)
        table.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
    book = openpyxl.load_workbook("c.xlsx")
    book["Old"].sheet_state = "hidden"
    book.active = 1
    book["Data"]["B2"] = "Trial export"
    for cells in ("B2:I2", "I4:I33", "I34:I63"):
        book["Data"].merge_cells(cells)
    book.save("c.xlsx")
    pd.testing.assert_frame_equal(read("c.xlsx").features, read(table).features)
    assert len(read("c.xlsx", sheet="Old")) == 20


@pytest.mark.parametrize(
    "other",
    [
        {"outcome": np.where(DIED, "Died of Disease", "Living")},
        {"deceased": DIED * 1},
        {"cause_of_death": np.where(DIED, "cancer", None)},
    ],
)
def test_an_event_that_another_column_contradicts_is_asked_about(read, other):
    table = TABLE.assign(**other)
    assert (read(table).outcome.event == DIED).all()
    table["event"] = 1 - table["event"]
    with pytest.raises(InputError, match=rf"By column '{next(iter(other))}'.*--event-value"):
        read(table)
    assert (read(table, event_value="0").outcome.event == DIED).all()


def test_an_event_value_that_no_row_has_is_refused(read):
    table = TABLE.assign(event=np.where(DIED, "DOD", "NED"))
    with pytest.raises(InputError, match="no row has 'DOC'"):
        read(table, event_value="DOD,DOC")
    both = table.assign(event=["DOC", *table["event"][1:]])
    recipe = read(both, event_value="DOD,DOC", where="id != 0000").recipe
    table.to_csv("second.csv", index=False)
    assert (read_cohort(DataConfig(table="second.csv"), recipe).outcome.event == DIED).all()


def test_dropping_rows_of_one_status_is_refused(read):
    table = TABLE.assign(time=TABLE["time"].where(DIED), seen=TABLE["time"].mask(DIED))
    with pytest.raises(InputError, match=r"rows without the event have no time.*--last-seen"):
        read(table)
    assert len(read(table, time="time", event="event", last_seen="seen")) == 60
    with pytest.raises(InputError, match="only events would remain"):
        read(TABLE.assign(event=TABLE["event"].where(DIED)))
    assert len(read(TABLE.assign(time=TABLE["time"].mask(TABLE.index % 3 == 0)))) == 40


def test_gdc_follow_up_is_joined_from_its_own_file(read):
    days = (TABLE["time"] * 365).round() + 10
    cases = pd.DataFrame({"cases.case_id": "u" + TABLE["id"], "cases.submitter_id": "c" + TABLE["id"]})
    clinical = {
        "demographic.vital_status": np.where(DIED, "Dead", "Alive"),
        "demographic.days_to_death": days.where(DIED),
        "diagnoses.days_to_last_follow_up": np.nan,
    }
    cases.assign(**clinical).to_csv("clinical.tsv", sep="\t", index=False, na_rep="'--")
    with pytest.raises(InputError, match=r"follow_up\.tsv"):
        read("clinical.tsv")
    contacts = [cases.assign(**{"follow_ups.days_to_follow_up": when}) for when in (days, days - 5, np.nan)]
    pd.concat(contacts).to_csv("follow_up.tsv", sep="\t", index=False, na_rep="'--")
    with tarfile.open("download.tar.gz", "w:gz") as archive:
        archive.add("follow_up.tsv")
        archive.add("clinical.tsv")
    for path in ("clinical.tsv", "download.tar.gz"):
        y = read(path).outcome
        assert (y.left.tolist(), y.event.tolist()) == (days.tolist(), DIED.tolist())
