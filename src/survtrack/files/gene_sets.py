"""Gene sets from GMT files."""

from collections.abc import Sequence
from pathlib import Path

from survtrack.core.errors import InputError, listed
from survtrack.files.formats.text import open_text
from survtrack.files.gene_ids import without_version
from survtrack.files.networks import gene_keys
from survtrack.files.options import ReadOptions


def read_gene_sets(source: str, measured: Sequence[str]) -> dict[str, list[str]]:
    """Each set's `measured` genes, spelled as they are there. A line is a name, a description and the genes."""
    if not Path(source).is_file():
        raise InputError(f"There is no file {source}. Check the path.")
    spelling = dict(zip(gene_keys(measured), measured, strict=True))
    with open_text(source, ReadOptions(), []) as file:
        lines = [[cell.strip().strip('"').strip() for cell in line.split("\t")] for line in file]
    lines = [cells for cells in lines if any(cells[2:]) and not cells[0].startswith("#")]
    if not lines:
        raise InputError(f"{source} is no GMT file. Each line must hold a name, a description and genes, with tabs.")
    sets: dict[str, list[str]] = {}
    for name, description, *genes in lines:
        # Enrichr writes a weight after a comma.
        found = (spelling.get(without_version(gene.partition(",")[0].upper())) for gene in genes)
        sets[f"{name} ({description})" if name in sets else name] = list(dict.fromkeys(filter(None, found)))
    if not any(sets.values()):
        raise InputError(
            f"No gene of {source} was measured. It names {listed(lines[-1][2:5])}, and the matrix "
            f"{listed(measured[:3])}. Use gene sets with the same kind of name."
        )
    return sets
