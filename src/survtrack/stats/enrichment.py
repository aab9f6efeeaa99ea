"""Over-representation of gene sets in a list of genes."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy import stats


def enrichment(genes: Collection[str], sets: Mapping[str, Collection[str]], n_measured: int) -> pd.DataFrame:
    """One-sided hypergeometric tests, the smallest p first. `sets` and `genes` hold measured genes alone.

    Benjamini and Hochberg's adjustment counts every set, though only those that hold a listed gene are returned.
    """
    wanted = set(genes)
    members = [sorted(wanted.intersection(own)) for own in sets.values()]
    found = np.array([len(own) for own in members])
    sizes = np.array([len(own) for own in sets.values()])
    p = np.ones(len(sets))
    p[found > 0] = np.minimum(stats.hypergeom.sf(found[found > 0] - 1, n_measured, sizes[found > 0], len(wanted)), 1)
    table = pd.DataFrame(
        {
            "gene_set": list(sets),
            "found": found,
            "listed": len(wanted),
            "set_size": sizes,
            "measured": n_measured,
            "fold_enrichment": found * n_measured / np.maximum(sizes * len(wanted), 1),
            "p": p,
            "adjusted_p": stats.false_discovery_control(p),
            "genes": [";".join(own) for own in members],
        }
    )
    return table[found > 0].sort_values("p", kind="stable", ignore_index=True)
