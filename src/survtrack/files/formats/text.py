"""A file, packed or not, as text."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO, Any

from survtrack.core.errors import InputError, listed
from survtrack.files import limits
from survtrack.files.options import ReadOptions

# A table has too few letters to tell one code page from another, so only the commonest is guessed.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_TARS = (".tar.gz", ".tgz", ".tar")
_SAMPLE_BYTES = 2**24
_BLOCK_CHARACTERS = 2**20


def choose(names: list[str], wanted: str | None, source: str, notes: list[str]) -> str:
    """One of a file's sheets, objects or members: the one asked for, else GDC's `clinical.tsv`, else the first."""
    found = [name for name in names if (wanted or "clinical.tsv") in (name, PurePath(name).name)]
    if not names or (wanted and not found):
        raise InputError(f"{source} holds {listed(names) or 'no table'}. Check the file and --sheet.")
    chosen = (found or names)[0]
    if len(names) > 1 and not wanted:
        notes.append(f"Of {len(names)} tables in the file, {chosen!r} is read; --sheet chooses another.")
    return chosen


def members(source: str) -> list[str]:
    """The visible files of an archive. Any other file has none."""
    names = []
    if source.lower().endswith(_TARS):
        with tarfile.open(source) as archive:
            for entry in archive:
                limits.check(entry.offset + entry.size, "unpacked bytes", source, "Unpack the file that you need.")
                if entry.isfile():
                    names.append(entry.name)
    elif source.lower().endswith(".zip"):
        with zipfile.ZipFile(source) as folder:
            names = folder.namelist()
    return [name for name in names if not name.endswith("/") and not PurePath(name).name.startswith(".")]


@contextmanager
def open_text(source: str, config: ReadOptions, notes: list[str]) -> Iterator[IO[str]]:
    """Every kind of line end is read as a newline."""
    encoding = config.encoding
    try:
        with _unpacked(source, config.sheet, notes) as file:
            if encoding is None:
                sample = file.read(_SAMPLE_BYTES)
                file.seek(0)
                encoding = _likely_encoding(sample)
                if encoding == "Windows-1252" and not sample.isascii():
                    notes.append("The text is read as Windows-1252. If letters look wrong, give --encoding.")
            yield _decoded(file, encoding or "utf-8")
    except UnicodeError:
        raise InputError(f"{source} is not {encoding or 'utf-8'} text. Name its encoding with --encoding.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} cannot be unpacked ({error}). Download or save it again.") from None


def blocks(file: IO[str], source: str, limit: str) -> Iterator[str]:
    """Whole lines, a megabyte at a time, until the file ends or passes `limit`."""
    size = 0
    while block := file.read(_BLOCK_CHARACTERS):
        rest = file.readline(limits.MOST["characters in a line"] + 1)
        limits.check(len(rest), "characters in a line", source, "Check that it is a table.")
        size += len(block) + len(rest)
        limits.check(size, limit, source)
        block += rest
        yield block.replace("\0", "") if "\0" in block else block


def _likely_encoding(sample: bytes) -> str | None:
    # The detector is slow to load. UTF-16 and UTF-32 write plain letters with zero bytes.
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    return found["encoding"]


def _decoded(file: Any, encoding: str) -> IO[str]:
    try:
        return io.TextIOWrapper(file, encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Give one such as utf-8, cp1252 or gbk.") from None


@contextmanager
def _unpacked(source: str, member: str | None, notes: list[str]) -> Iterator[Any]:
    name = source.lower()
    if name.endswith(_TARS):
        with tarfile.open(source) as archive:
            yield archive.extractfile(choose(members(source), member, source, notes))
    elif name.endswith(".zip"):
        with zipfile.ZipFile(source) as folder:
            yield folder.open(choose(members(source), member, source, notes))
    else:
        with (gzip.open if name.endswith(".gz") else open)(source, "rb") as file:
            yield file
