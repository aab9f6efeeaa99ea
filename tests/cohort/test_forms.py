"""One cohort, saved in many ways, reads back the same."""

import csv
import gzip
import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as some

from survtrack import InputError
from survtrack.files import limits
from tests.helpers import cohort_table

CLEAN = cohort_table(40).round(4).assign(town=np.resize(["Orléans", "Köln", "Nice, sud"], 40))

FORMS = some.fixed_dictionaries(
    {
        "marks": some.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", ",,"]),
        "encoding": some.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
        "newline": some.sampled_from(["\n", "\r\n", "\r"]),
        "missing": some.sampled_from(["", "NA", "n/a", ".", "NULL", "#N/A", "[Not Available]", "'--"]),
        "above": some.sampled_from([[], [["Trial export"], []], [["# made today"]], [["Site:", "Lyon"], ["By", "me"]]]),
        "quoting": some.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        **dict.fromkeys(["spaces", "case", "empty_rows", "empty_column", "packed"], some.booleans()),
    }
)


@pytest.fixture(scope="module")
def clean(read, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "clean.csv"
    CLEAN.to_csv(path, index=False)
    return read(path)


def saved(form):
    (sep, decimal), pad = form["marks"], " " * form["spaces"]

    def cell(value, row):
        text = form["missing"] if pd.isna(value) else str(value)
        if isinstance(value, float):
            return text if pd.isna(value) else text.replace(".", decimal)
        return text.upper() if form["case"] and row % 11 == 5 else text

    rows = [list(CLEAN), *([cell(v, k) for v in row] for k, row in enumerate(CLEAN.to_numpy().tolist()))]
    rows = [[f"{pad}{text}{pad}" for text in row] + [""] * form["empty_column"] for row in rows]
    if form["empty_rows"]:
        rows = [*rows[:9], [], *rows[9:], [""] * len(rows[0]), []]
    text = io.StringIO()
    csv.writer(text, delimiter=sep, quoting=form["quoting"], lineterminator=form["newline"]).writerows(
        form["above"] + rows
    )
    content, path = text.getvalue().encode(form["encoding"]), Path("saved.csv" + ".gz" * form["packed"])
    path.write_bytes(gzip.compress(content) if form["packed"] else content)
    return path


@settings(max_examples=40)
@given(FORMS)
def test_text_in_any_form_gives_the_clean_cohort(read, clean, form):
    assert read(saved(form)).fingerprint == clean.fingerprint


def in_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["see the next sheet"]}).to_excel(book, sheet_name="Cover", index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Trial export"


def in_archive(path):
    CLEAN.to_csv("clinical.tsv", sep="\t", index=False)
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("exposure.tsv"))
        archive.add("clinical.tsv")


def with_value_labels(write):
    coded = CLEAN.assign(
        stage=(CLEAN["stage"] == "late") + 1.0, age=CLEAN["age"].fillna(999), site=CLEAN["site"].fillna("")
    )
    labels = {"stage": {1: "early", 2: "late"}, "age": {999: "Unknown"}}
    return lambda path: write(coded, path, variable_value_labels=labels)


FACTORS = CLEAN.fillna({"site": ""}).astype(dict.fromkeys(["id", "stage", "site", "town"], "category"))
WRITERS = {
    "xlsx": in_workbook,
    "tar.gz": in_archive,
    "zip": lambda path: CLEAN.to_csv(path, index=False),
    "parquet": lambda path: CLEAN.set_index("id").to_parquet(path),
    "sav": with_value_labels(pyreadstat.write_sav),
    "dta": with_value_labels(pyreadstat.write_dta),
    "xpt": lambda path: pyreadstat.write_xport(CLEAN.fillna({"site": ""}), path),
    "rds": lambda path: rdata.write_rds(path, FACTORS),
    "RData": lambda path: rdata.write_rda(path, {"n": 3.0, "cohort": FACTORS}),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_clean_cohort_or_says_it_is_damaged(read, clean, suffix):
    path = Path(f"cohort.{suffix}")
    WRITERS[suffix](str(path))
    assert read(path).fingerprint == clean.fingerprint
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=path.name):
        read(path)


def test_the_fingerprint_sees_a_changed_label(read, clean):
    assert clean.ids[0] == "0000"
    assert read(CLEAN.assign(site=CLEAN["site"].shift())).fingerprint != clean.fingerprint


def test_options_override_what_is_detected(read):
    CLEAN.assign(town="Москва").to_csv("cohort.txt", sep=" ", index=False, encoding="cp1251")
    assert set(read("cohort.txt", sep="space", encoding="cp1251").features["town"]) == {"Москва"}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "7", "-2e3"], [1234.5, 7, -2000]),
        (["1.234,5", "1 000,25", "\u22123,5"], [1234.5, 1000.25, -3.5]),
        ([">1700", "950.5", "12"], [1700, 950.5, 12]),
        (["65 years", "90+ years", "1 year"], [65, 90, 1]),
        (["TRUE", "false", " True"], [1, 0, 1]),
        (["3", "none", "5"], [3, np.nan, 5]),
        (["1", "2", "3a"], ["1", "2", "3a"]),
        (["<50", ">=50", "<50"], ["<50", ">=50", "<50"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["None", "Chemo", "Chemo "], ["None", "Chemo", "Chemo"]),
    ],
)
def test_typed_cells(read, cells, expected):
    np.testing.assert_array_equal(read(CLEAN.assign(x=np.resize(cells, 40))).features["x"][:3].tolist(), expected)


def test_a_number_column_never_becomes_a_category_silently(read):
    table = CLEAN.astype({"marker": object}).assign(grade=np.resize(["1", "2", "3a"], 40))
    table.loc[4, "marker"] = "see note"
    with pytest.raises(InputError, match="column 'marker': data row 5 has 'see note'"):
        read(table)
    cohort = read(table, missing="see note")
    assert cohort.features["marker"].isna().sum() == 1
    assert "Column 'grade' mixes numbers with text, so it is read as a category." in cohort.notes
    assert "marker" not in read(table, drop="marker").features


def test_thousands_or_decimals_follow_the_file_or_are_asked_about(read):
    Path("a.csv").write_text("time;event;bmi\n1.234;1;22,5\n980;0;31\n")
    assert read("a.csv").outcome.left.tolist() == [1234, 980]
    Path("b.csv").write_text("time;event;bmi\n1.234;1;22\n980;0;31\n")
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read("b.csv")
    assert read("b.csv", decimal=".").outcome.left.tolist() == [1.234, 980]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,event\n", "a header and no rows"),
        ("time,event,age\n1,1,50\n2,0\n3,1,70\n4,1,70\n", "line 3 has 2 fields"),
        ('time,event,note\n1,1,a\n2,0,"b\n3,1,c\n4,1,d\n', "quotation mark in data row 2"),
        ("time,event,time\n1,1,5\n", "two columns called 'time'"),
        ("time,event\ndays,\n1,1\n2,0\n", "data row 1 has 'days'"),
    ],
)
def test_a_broken_file_names_its_fault(read, text, message):
    Path("broken.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read("broken.csv")


@pytest.mark.parametrize(
    ("limit", "suffix"),
    [("rows", "csv"), ("columns", "csv"), ("rows", "parquet"), ("columns", "sav")]
    + [("unpacked bytes", suffix) for suffix in ("csv.gz", "tar.gz", "xlsx", "rds")],
)
def test_past_a_limit_a_file_is_refused(read, monkeypatch, limit, suffix):
    WRITERS.get(suffix, lambda path: CLEAN.to_csv(path, index=False))(f"cohort.{suffix}")
    monkeypatch.setitem(limits.MOST, limit, 5)
    with pytest.raises(InputError, match=f"limit of 5 {limit}"):
        read(f"cohort.{suffix}")
