import pytest

from survtrack.cohort.config import DataConfig
from survtrack.cohort.reading import read_cohort


@pytest.fixture(scope="session")
def read():
    """Reads a cohort from a DataFrame, by way of a CSV file, or from a path."""

    def read(table, **options):
        if hasattr(table, "to_csv"):
            table.to_csv("cohort.csv", index=False)
            table = "cohort.csv"
        return read_cohort(DataConfig(table=str(table), **options))

    return read
