"""What is done differently for speed must find the same."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort
from survtrack.core.errors import InputError
from survtrack.files.formats import text
from survtrack.files.reading import read_table


@pytest.mark.parametrize("is_subject", [True, False])
def test_an_unnamed_id_is_found_among_thousands_and_a_measurement_is_not(is_subject):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(4000), 2))
    rows = codes if is_subject else np.arange(len(codes))
    columns = {"time": rng.integers(1, 3000, 8000), "event": rng.integers(0, 2, 8000), "bmi": rng.normal(size=8000)}
    table = pd.DataFrame(columns).iloc[rows].assign(x=codes, noise=rng.normal(size=len(codes)))
    table.to_csv("cohort.csv", index=False)
    cohort = read_cohort(DataConfig(table="cohort.csv"))
    assert cohort.n_subjects == (4000 if is_subject else 8000)


def test_a_first_accent_beyond_the_sample_is_utf_8_or_else_asked_about(monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 200)
    content = "time,event,town\n" + "1,1,Leeds\n2,0,Leeds\n" * 25 + "3,1,Besançon\n"
    Path("table.csv").write_text(content, "utf-8")
    assert read_table("table.csv")["town"].iloc[-1] == "Besançon"
    Path("table.csv").write_text(content, "cp1252")
    with pytest.raises(InputError, match="Name its encoding with --encoding"):
        read_table("table.csv")
    assert read_cohort(DataConfig(table="table.csv", encoding="cp1252")).features["town"].iloc[-1] == "Besançon"
