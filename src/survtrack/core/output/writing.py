"""Hashing files, and writing them so that a reader never sees half of one and a spreadsheet runs none of it."""

import hashlib
import io
import os
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

DRAFT_SUFFIX = ".survtrack-draft"
_MARK = b"survtrack"
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[=+\-@\t\r]")


def file_hash(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, once all of `content` is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}{DRAFT_SUFFIX}")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(
            f"{path} could not be written: {error.strerror}. Mend that, and run the command again."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def csv_text(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    safe = table.rename(columns=_as_plain_text)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(_as_plain_text)
    return safe.to_csv(index=False, lineterminator="\n")


def parquet_bytes(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False)


def marked_parquet_bytes(table: pd.DataFrame, mark: str) -> bytes:
    """Unlike a frame's `attrs`, the mark does not pass to a table that the user makes of this one."""
    columns = pa.Table.from_pandas(table, preserve_index=False)
    marked = columns.replace_schema_metadata(columns.schema.metadata | {_MARK: mark.encode()})
    buffer = io.BytesIO()
    pq.write_table(marked, buffer)
    return buffer.getvalue()


def has_parquet_mark(path: Path, mark: str) -> bool:
    try:
        metadata = pq.read_schema(path).metadata or {}
    except pa.ArrowException, OSError:
        return False
    return metadata.get(_MARK) == mark.encode()


def yaml_text(values: object) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def _as_plain_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
