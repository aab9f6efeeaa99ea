"""Gene networks from edge lists, STRING's downloads among them."""

import csv
import functools
import gzip
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from survtrack.core.arrays import Floats
from survtrack.core.errors import InputError, listed
from survtrack.files.gene_ids import unversioned
from survtrack.files.reading import read_table

# STRING's "medium confidence".
_USUAL_SCORE = 0.4
_SCORE_COLUMNS = ("combined_score", "score", "weight", "confidence")
_PROTEIN_ID = r"\d+\.\w+"


def gene_keys(names: Sequence[str] | pd.Index) -> pd.Index:
    """Symbols are matched whatever their case, and Ensembl ids whatever their version."""
    return unversioned(names).str.strip().str.upper()


def read_network(source: str, min_score: float | None = None, names: str | None = None) -> pd.DataFrame:
    """Columns `a`, `b` and `weight`: each edge once, with no loops. `names` maps the file's ids to symbols."""
    for path in filter(None, (source, names)):
        if not Path(path).is_file():
            raise InputError(f"There is no file {path}. Check the path.")
    return _read(source, min_score, names, tuple(Path(p).stat().st_mtime_ns for p in (source, names) if p))


def degrees(edges: pd.DataFrame, genes: Sequence[str]) -> Floats:
    """For each gene, the weight of its edges to the others. A gene that the network lacks has 0."""
    keys = gene_keys(genes)
    inside = edges[edges["a"].isin(keys) & edges["b"].isin(keys)]
    ends = pd.concat([inside.set_index(end)["weight"] for end in "ab"])
    return ends.groupby(level=0).sum().reindex(keys, fill_value=0.0).to_numpy(float)


def require_match(edges: pd.DataFrame, genes: Sequence[str], source: str) -> None:
    if not degrees(edges, genes).any():
        are_proteins = edges["a"].str.fullmatch(_PROTEIN_ID).mean() > 0.5
        remedy = "Give STRING's protein.info file as `network_names`." if are_proteins else "Use one kind of name."
        raise InputError(
            f"No edge of {source} joins two of the genes. It names {listed(edges['a'].unique()[:3])}, and the "
            f"matrix {listed(genes[:3])}. {remedy}"
        )


@functools.lru_cache(maxsize=2)
def _read(source: str, min_score: float | None, names: str | None, _changed: tuple[int, ...]) -> pd.DataFrame:
    table = _edge_table(source)
    weight = _weights(table, source, min_score)
    ends = [gene_keys(table.iloc[weight > 0, j].astype(str)) for j in (0, 1)]
    if names:
        known = _two_or_more_columns(names)
        symbols = dict(zip(*(gene_keys(known.iloc[:, j].astype(str)) for j in (0, 1)), strict=True))
        ends = [pd.Index([symbols.get(node, node) for node in end]) for end in ends]
    is_ordered = ends[0] < ends[1]
    edges = pd.DataFrame({"a": ends[0].where(is_ordered, ends[1]), "b": ends[1].where(is_ordered, ends[0])})
    edges = edges.assign(weight=weight[weight > 0]).dropna()
    return edges[edges["a"] != edges["b"]].groupby(["a", "b"], as_index=False).max()


def _two_or_more_columns(source: str) -> pd.DataFrame:
    """STRING's own files are large and have free text, so only what is needed is read from them."""
    try:
        with (gzip.open if source.lower().endswith(".gz") else open)(source, "rb") as file:
            start = file.read(18)
        if start == b"protein1 protein2 ":
            kinds = {"protein1": "category", "protein2": "category", "combined_score": float}
            return pd.read_csv(source, sep=" ", usecols=list(kinds), dtype=kinds)
        if start == b"#string_protein_id":
            return pd.read_csv(source, sep="\t", usecols=[0, 1], quoting=csv.QUOTE_NONE, keep_default_na=False)
    except (ValueError, OSError, EOFError) as error:
        raise InputError(f"{source} cannot be read ({error}). Download it again.") from None
    table = read_table(source).dropna(axis=1, how="all")
    if table.shape[1] < 2:
        raise InputError(f"{source} has one column. It needs two names a line, parted by a tab or a comma.")
    # Row numbers or scores may stand before the names.
    names = table.select_dtypes(exclude="number").columns[:2]
    return table[[*names, *table.columns.drop(names)]].copy() if len(names) == 2 else table


def _edge_table(source: str) -> pd.DataFrame:
    table = _two_or_more_columns(source)
    # A file may have no header. If it has one, its words are no genes and do no harm as an edge.
    first = pd.to_numeric(table.columns[2:], errors="coerce")
    if table.shape[1] == 2 or (table.shape[1] == 3 and first.notna().all()):
        table = table.astype(dict.fromkeys(table.columns[:2], object))
        table.loc[len(table)] = [*table.columns[:2], *first]
        table.columns = ["a", "b", "score"][: table.shape[1]]
    return table


def _weights(table: pd.DataFrame, source: str, min_score: float | None) -> Floats:
    """Scores from 0 to 1, and 0 for an edge below the cut-off. STRING writes 0.7 as 700, and so may `min_score`."""
    columns = {str(name).strip().casefold().replace(" ", "_"): name for name in table.columns[2:]}
    name = next((columns[word] for word in _SCORE_COLUMNS if word in columns), None)
    if name is None:
        if min_score is not None:
            raise InputError(f"{source} has no column {listed(_SCORE_COLUMNS)}, so `min_score` cannot apply.")
        return np.ones(len(table))
    scores = pd.to_numeric(table[name], errors="coerce").to_numpy(float)
    if (is_bad := ~np.isfinite(scores) | (scores < 0)).any():
        rows = listed(np.flatnonzero(is_bad) + 1)
        raise InputError(f"{source}, column {name!r}: data row {rows} has no score of 0 or more. Correct it.")
    is_string = name == columns.get("combined_score")
    least = min_score if min_score is not None else _USUAL_SCORE * is_string
    if is_string:
        scores = scores / (1000 if scores.max() > 1 else 1)
        least = least / (1000 if least > 1 else 1)
    if not (scores >= least).any():
        raise InputError(f"No edge of {source} has a score of {least:g} or more. Lower `min_score`.")
    return np.where(scores >= least, scores, 0.0)
