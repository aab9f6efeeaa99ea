"""Files as DataFrames."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from survtrack.core.errors import InputError, suggestion
from survtrack.data.bundled import BUNDLED, bundled_table


def is_bundled(source: str) -> bool:
    return source in BUNDLED and not Path(source).is_file()


def read_table(source: str, as_text: Iterable[str | int] = ()) -> pd.DataFrame:
    """The columns in `as_text`, by name or position, are kept as typed, leading zeros and all."""
    path = Path(source)
    if is_bundled(source):
        return bundled_table(source)
    if not path.is_file():
        raise InputError(f"There is no file {source}. Check the path, or name one of {', '.join(BUNDLED)}.")
    try:
        if path.suffix.lower() == ".parquet":
            table = pd.read_parquet(path)
            return table.reset_index(drop=table.index.name is None).rename(columns=str)
        return pd.read_csv(path, dtype=dict.fromkeys(as_text, str), index_col=False, low_memory=False)
    except (ValueError, OSError) as error:
        raise InputError(f"{source} cannot be read as a UTF-8 CSV or a Parquet table: {error}") from None


def require_columns(table: pd.DataFrame, names: Iterable[str], source: str) -> None:
    for name in names:
        if name not in table.columns:
            raise InputError(f"{source} has no column {name!r}. {suggestion(name, table.columns.tolist())}")
