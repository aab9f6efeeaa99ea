"""Files that R itself wrote, by `r_files/write.R`."""

from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).with_name("r_files")
DAYS = np.array([77, 119, 16, 240, 35, 364])


@pytest.mark.parametrize("file", ["classes.rds", "workspace.RData"])
@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"start": "posix_start", "time": "posix_end"}, 6),
        ({"start": "idate_start", "time": "idate_end"}, 5),
        ({"time": "span"}, 6),
    ],
)
def test_dates_and_durations(read, file, options, rows):
    y = read(FOLDER / file, event="event", time_unit="years", **options).outcome
    np.testing.assert_allclose(y.left, DAYS[:rows] / 365.25)


def test_surv_columns(read):
    y = read(FOLDER / "classes.rds", time="y.time", event="y.status").outcome
    assert (y.left.tolist(), y.event.sum()) == (DAYS.tolist(), 4)
    y = read(FOLDER / "classes.rds", left="seen.left", right="seen.right").outcome
    assert (y.left.tolist(), y.right.tolist()) == ([0, 1, 2, 3, 0, 5], [4, np.inf, 2, 6, 1, 9])


def test_scaled_and_labelled_columns(read):
    features = read(FOLDER / "classes.rds", time="span", event="event").features
    age = features["age"]
    np.testing.assert_allclose(features["scaled"], (age - age.mean()) / age.std())
    assert features["sex"].dropna().tolist() == ["Male", "Female", "Female", "Male", "Female"]
    np.testing.assert_array_equal(features["cigs"], [0, 20, np.nan, 5, np.nan, 10])
