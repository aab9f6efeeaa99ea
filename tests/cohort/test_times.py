"""Numbers, durations and dates, from any format."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from survtrack import InputError
from tests.helpers import cohort_table

TABLE = cohort_table(40).drop(columns="time")
DAYS = np.random.default_rng(0).integers(1, 3000, 40)
START = pd.Series(pd.date_range("2002-07-22", periods=40, freq="47D"))
END = START + pd.to_timedelta(DAYS, "D")
DATED = {"start": "dx", "time": "end", "event": "event"}


def dated(form):
    return TABLE.assign(dx=START.dt.strftime(form), end=END.dt.strftime(form))


def days_since(origin):
    start = (START.to_numpy("datetime64[D]") - np.datetime64(origin)).astype(int)
    return TABLE.assign(dx=start, end=start + DAYS)


def test_dates_written_as_yyyymmdd_are_dates(read):
    cohort = read(dated("%Y%m%d"), **DATED)
    assert (cohort.outcome.left.tolist(), cohort.outcome.unit) == (DAYS.tolist(), "days")
    assert cohort.left_out == {"dx": "dates"}
    with pytest.raises(InputError, match="--start"):
        read(dated("%Y%m%d"), time="end", event="event")


@pytest.mark.parametrize("form", ["%Y%m", "%d%m%Y", "%y%m%d"])
def test_other_dates_packed_into_integers_are_asked_about(read, form):
    with pytest.raises(InputError, match="may be dates"):
        read(dated(form), **DATED)


def test_spreadsheet_serials(read):
    table = days_since("1899-12-30")
    cohort = read(table, **DATED, time_unit="days")
    assert (cohort.outcome.left.tolist(), cohort.left_out) == (DAYS.tolist(), {"dx": "dates"})
    with pytest.raises(InputError, match="--time-unit days"):
        read(table, **DATED, time_unit="months")
    with pytest.raises(InputError, match=r"--start.*--keep end"):
        read(table, time="end", event="event")
    assert read(table, time="end", event="event", keep="end").outcome.left.tolist() == table["end"].tolist()


@pytest.mark.parametrize(
    ("suffix", "origin", "per_day", "shown"),
    [
        ("dta", "1960-01-01", 1, "%tdDD/NN/CCYY"),
        ("dta", "1960-01-01", 86_400_000, "%tcCCYY-NN-DD_HH:MM"),
        ("sav", "1582-10-14", 86_400, "EDATE10"),
        ("xpt", "1960-01-01", 1, "DDMMYY10."),
    ],
)
def test_dates_in_any_display_format(read, suffix, origin, per_day, shown):
    table = days_since(origin)[["event", "dx", "end"]] * [1, float(per_day), float(per_day)]
    write = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}[suffix]
    write(table, f"c.{suffix}", variable_format={"dx": shown, "end": shown})
    np.testing.assert_allclose(read(f"c.{suffix}", **DATED, time_unit="weeks").outcome.left, DAYS / 7)


@pytest.mark.parametrize(
    "write",
    [
        "{} days".format,
        "{}d".format,
        "P{}D".format,
        lambda days: f"{days * 24}:00:00",
        lambda days: str(pd.Timedelta(days=days)),
        lambda days: str(datetime.timedelta(days=days)),
        lambda days: f"{days // 7} weeks {days % 7} days",
        lambda days: f"{days // 7} wks" if days % 7 == 0 else f"{days} days",
    ],
)
def test_a_duration_in_text_keeps_its_unit(read, write):
    table = TABLE.assign(time=list(map(write, DAYS.tolist())))
    np.testing.assert_allclose(read(table, time_unit="years").outcome.left, DAYS / 365.25)


def test_a_duration_type_keeps_its_unit(read):
    table = TABLE.assign(time=END - START)
    table.to_parquet("c.parquet")
    table = table[["event"]].assign(time=DAYS * 86_400.0)
    pyreadstat.write_sav(table, "c.sav", variable_format={"time": "DTIME12"})
    for path in ("c.parquet", "c.sav"):
        np.testing.assert_allclose(read(path, time_unit="years").outcome.left, DAYS / 365.25)


def test_columns_in_different_units(read):
    table = TABLE.assign(time=[f"{days + 7} days" for days in DAYS])
    assert set(read(table.assign(entry="1 week"), entry="entry").outcome.entry) == {7}
    with pytest.raises(InputError, match="'entry' has no unit"):
        read(table.assign(entry=1), entry="entry")


def test_the_date_order_holds_for_every_cell(read):
    with pytest.raises(InputError, match="month would be above 12"):
        read(dated("%d/%m/%Y"), **DATED, date_order="mdy")


@pytest.mark.parametrize(
    ("form", "cell"),
    [("%d/%m/%Y", "31/12/9999"), ("%Y-%m-%d", "9999-12-31"), ("%Y-%m-%d", "1900-01-01"), ("%d.%m.%Y", "09.09.2060")],
)
def test_a_placeholder_date_is_named_with_the_option_that_drops_it(read, form, cell):
    table = dated(form)
    table.loc[2, "end"] = cell
    with pytest.raises(InputError, match=f"data row 3 has '{cell}'.*--missing"):
        read(table, **DATED)
    assert read(table, **DATED, missing=f"end={cell}").outcome.left.tolist() == np.delete(DAYS, 2).tolist()


def test_times_from_ages_are_those_that_could_have_been_typed(read):
    ages = np.random.default_rng(0).integers(400, 800, 40)
    tenths = np.resize([1, 2, 7, 33], 40)
    cohort = read(TABLE.assign(dx=ages / 10, end=(ages + tenths) / 10), **DATED)
    assert cohort.outcome.left.tolist() == (tenths / 10).tolist()
    assert "dx" in cohort.features


def test_a_left_bound_of_minus_infinity_is_left_censoring(read):
    y = read(pd.DataFrame({"left": [-np.inf, 2, -np.inf], "right": [3, 4, np.inf]})).outcome
    assert (y.left.tolist(), y.right.tolist()) == ([0, 2], [3, 4])
