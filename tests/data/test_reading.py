import numpy as np
import pandas as pd
import pytest

from survtrack import InputError
from survtrack.data.config import DataConfig
from survtrack.data.reading import read_cohort
from tests.helpers import cohort_table


def read(table, **options):
    table.to_csv("cohort.csv", index=False)
    return read_cohort(DataConfig(table="cohort.csv", **options))


def test_csv_and_parquet_give_one_cohort():
    table = cohort_table().round(6)
    table.to_parquet("cohort.parquet")
    cohort = read(table)
    assert cohort.ids[0] == "0000"
    assert cohort.features.columns.tolist() == ["marker", "stage", "age", "site"]
    assert cohort.fingerprint == read_cohort(DataConfig(table="cohort.parquet")).fingerprint
    assert cohort.fingerprint != read(table.assign(site=table["site"].shift())).fingerprint


@pytest.mark.parametrize("words", [(1, 0), (True, False), ("Dead", "Alive"), ("1:DECEASED", "0:LIVING")])
def test_usual_event_codings_are_read_alike(words):
    table = cohort_table()
    cohort = read(table.assign(event=np.where(table["event"], *words)))
    assert (cohort.outcome.event == table["event"]).all()
    assert f"event = {words[0]}" in cohort.notes[0]


@pytest.mark.parametrize(("column", "values"), [("status", [1, 2]), ("status", [0, 1, 2]), ("censored", [0, 1])])
def test_an_ambiguous_event_column_asks(column, values):
    table = cohort_table(30).drop(columns="event").assign(**{column: np.resize(values, 30)})
    with pytest.raises(InputError, match=rf"1 \({30 // len(values)} rows\).*--event-value"):
        read(table, time="time", event=column)
    assert (read(table, time="time", event=column, event_value="1").outcome.event == (table[column] == 1)).all()


def test_a_bad_time_names_file_column_and_row():
    table = cohort_table()
    table.loc[6, "time"] = -1
    with pytest.raises(InputError, match=r"cohort\.csv, column 'time'.*negative in data row 7"):
        read(table)


def test_a_repeated_id_needs_a_group():
    table = cohort_table(20).assign(id=np.arange(20) // 2)
    with pytest.raises(InputError, match="--group id"):
        read(table)
    assert read(table, group="id").groups.tolist() == table["id"].tolist()


def test_omics_rows_are_matched_by_id():
    table = cohort_table(20)
    pd.DataFrame({"sample": table["id"], "gene": table["marker"]})[:4:-1].to_csv("genes.csv", index=False)
    cohort = read(table, omics="genes.csv")
    assert (len(cohort), cohort.omics) == (15, ("gene",))
    np.testing.assert_allclose(cohort.features["gene"], cohort.features["marker"], rtol=1e-6)
    np.testing.assert_allclose(cohort.outcome.left, table["time"][5:])
    assert read(table, omics="genes.csv", features="omics").features.columns.tolist() == ["gene"]


def test_bundled_cohorts_hold_baseline_columns_only():
    assert "chapter" not in read_cohort(DataConfig(table="flchain")).features
    assert len(read_cohort(DataConfig(table="gse7390")).omics) == 76
