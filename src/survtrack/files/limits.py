"""Sizes past which input is refused. Each is well above real use."""

from survtrack.core.errors import InputError

MOST = {
    "rows": 50_000_000,
    "columns": 100_000,
    "unpacked bytes": 4 * 2**30,
    "matrix rows or columns": 5_000_000,
    "matrix cells": 4_000_000_000,
    "unpacked matrix bytes": 64 * 2**30,
    "characters in a line": 2**28,
    "config bytes": 2**20,
    "levels of nesting": 20,
    "config values": 200_000,
}


def check(amount: int, what: str, source: object, remedy: str = "Keep only the part that the study needs.") -> None:
    if amount > MOST[what]:
        raise InputError(f"{source} is past the limit of {MOST[what]:,} {what}. {remedy}")


def check_shape(rows: int, columns: int, source: str, matrix: bool) -> None:
    check(rows, "matrix rows or columns" if matrix else "rows", source)
    check(columns, "matrix rows or columns" if matrix else "columns", source)
    check(rows * columns, "matrix cells", source)
