"""Ids of genes and probes: Ensembl's versions, and tables that give each id's symbol."""

import re
from collections.abc import Sequence

import pandas as pd

from survtrack.core.errors import InputError, listed
from survtrack.files.cells.labels import identifiers
from survtrack.files.names import words
from survtrack.files.options import ReadOptions
from survtrack.files.reading import open_table

_VERSIONED = r"(ENS[A-Z]{1,5}\d{11})\.\d+"
_SYMBOL_HEADING = re.compile(r"symbols?$|(^|_)gene_?name$")
# Affymetrix's mark for no gene, and its separator in a probe that fits several.
_NO_ONE_SYMBOL = r"^-+$|///"
_MOST_COLUMNS = 60


def without_version(name: str) -> str:
    """ENSG00000141510.18 as ENSG00000141510. The version counts changes to a gene's annotation, not to the gene."""
    return re.sub(_VERSIONED, r"\1", name) if "." in name else name


def unversioned(names: Sequence[str] | pd.Index) -> pd.Index:
    """`without_version` for many names at once."""
    return pd.Index(names, dtype=str).str.replace(_VERSIONED, r"\1", regex=True)


def with_versions_of(known: Sequence[str], table: pd.DataFrame) -> pd.DataFrame:
    """Columns whose Ensembl id differs from a `known` one only in its version are renamed to that."""
    absent = pd.Index(known, dtype=str).difference(table.columns, sort=False)
    if absent.empty:
        return table
    spare = table.columns.difference(known, sort=False)
    wanted, offered = (pd.Series(names, unversioned(names)) for names in (absent, spare))
    # Two versions of one id leave it unclear which is meant.
    wanted, offered = (names[~names.index.duplicated(keep=False)] for names in (wanted, offered))
    both = wanted.index.intersection(offered.index)
    return table.rename(columns=dict(zip(offered[both], wanted[both], strict=True))) if len(both) else table


def symbols_of(ids: pd.Index, symbols: pd.Series) -> pd.Index:
    """An id that has no symbol stays as it is."""
    found = pd.Index(symbols.reindex(unversioned(ids)), dtype=str)
    return found.where(found.notna(), ids).rename(None)


def read_symbols(source: str, features: pd.Index) -> pd.Series:
    """Symbols, by id without version. The ids are in whichever column has the most of `features`.

    An id that the table gives several symbols gets none.
    """
    frame = open_table(source, ReadOptions(), range(_MOST_COLUMNS), []).frame.iloc[:, :_MOST_COLUMNS]
    # The first line may be a pair like any other. If it is a header, it names no feature and does no harm.
    columns = {name: pd.concat([pd.Series([name]), identifiers(frame[name])], ignore_index=True) for name in frame}
    wanted = unversioned(features)
    matches = pd.Series({name: wanted.isin(unversioned(column)).sum() for name, column in columns.items()})
    if not matches.any():
        raise InputError(
            f"No column of {source} has the matrix's ids, such as {listed(features[:3])}. Give the table for its "
            "platform, or leave out --symbols."
        )
    ids = str(matches.idxmax())
    others = [name for name in columns if name != ids]
    headed = [name for name in others if _SYMBOL_HEADING.search(words(name))]
    if not headed and len(others) != 1:
        raise InputError(f"{source} has no column of symbols beside {ids!r}. Give one the heading `symbol`.")
    pairs = pd.DataFrame({"id": unversioned(columns[ids]), "symbol": columns[(headed or others)[0]].astype(str)})
    pairs = pairs.dropna().drop_duplicates()
    pairs = pairs[~pairs["symbol"].str.contains(_NO_ONE_SYMBOL)].drop_duplicates("id", keep=False)
    return pairs.set_index("id")["symbol"]
