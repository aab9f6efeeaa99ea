"""Whether the same genes are chosen again, and whether they beat random ones."""

import pandas as pd

from survtrack.analyses.genes.signature.figures import MOST_INTERSECTIONS, random_sets_plot, upset_plot
from survtrack.analyses.genes.signature.formula_blocks import formula_blocks
from survtrack.analyses.genes.signature.tables import CONSENSUS, RANDOM_SETS, RISK_GROUPS, SIGNATURE_OVERLAP
from survtrack.models.cox.linear import COEFFICIENTS
from survtrack.report.blocks import Block, Section, Table
from survtrack.report.wording import number, p_value
from survtrack.study.results.reading import StudyResult

_MOST_SPLITS = 20


def signature_stability_section(result: StudyResult) -> Section | None:
    overlap, random, curves = map(result.table, (SIGNATURE_OVERLAP, RANDOM_SETS, RISK_GROUPS))
    blocks: list[Block] = [] if random is None else _against_random(random)
    if curves is not None and result.manifest.splits > 1:
        for model in curves["model"].unique()[:2] if overlap is None else overlap.loc[0, ["model", "other"]]:
            blocks += _upset(result, model)
    if overlap is not None:
        blocks.append(_overlap(overlap))
        consensus = formula_blocks(result, CONSENSUS, "The consensus, a ridge Cox model on all subjects,")
        caveat = "Both methods kept these repeatedly. All subjects helped choose them: score them on another cohort."
        blocks += [*consensus[:1], caveat, *consensus[1:]] if consensus else ["The two methods have no consensus."]
    return Section("Signature stability", blocks) if blocks else None


def _against_random(table: pd.DataFrame) -> list[Block]:
    own = table["c_index"].iloc[0]
    random = table["c_index"].iloc[1:]
    better = int((random >= own).sum())
    finding = (
        f"The genes of {table['model'].iloc[0]} score a C of {number(own)}, and random sets of the same size "
        f"{number(random.median())} at the median. {better} of {len(random)} random sets do as well or better "
        f"(p = {(better + 1) / (len(random) + 1):.3f})."
    )
    caption = (
        "Each set gets the same ridge Cox model on its genes alone, fitted on the training rows of every split in "
        "which genes were kept. This model was chosen for its held-out scores, which favours it a little."
    )
    return [finding, random_sets_plot(own, random, caption)]


def _upset(result: StudyResult, model: str) -> list[Block]:
    kept = result.table(COEFFICIENTS)
    if kept is None:
        return []
    kept = kept[(kept["model"] == model) & kept["is_candidate"]]
    splits = result.scores[["repeat", "fold"]].drop_duplicates()[:_MOST_SPLITS].itertuples(index=False)
    lists = {
        f"Split {number}": set(kept.loc[(kept["repeat"] == repeat) & (kept["fold"] == fold), "feature"])
        for number, (repeat, fold) in enumerate(splits, start=1)
    }
    caption = (
        f"What {model} kept. A bar counts the features that were kept in exactly the splits dotted below it; at "
        f"most {MOST_INTERSECTIONS} bars and {_MOST_SPLITS} splits are shown."
    )
    return [upset_plot(lists, caption)] if any(lists.values()) else []


def _overlap(overlap: pd.DataFrame) -> Table:
    first, second = overlap.loc[0, ["model", "other"]]
    table = {
        "Split": overlap.index + 1,
        first: overlap["genes"],
        second: overlap["other_genes"],
        "Both": overlap["shared"],
        "Jaccard": overlap["jaccard"].map(lambda value: number(value, 1)),
        "Fisher p": overlap["fisher_p"].map(p_value),
    }
    caption = (
        f"Features kept by two methods; the mean Jaccard index is {number(overlap['jaccard'].mean(), 1)}. Fisher's "
        "test only describes: it assumes independent lists, and two methods on the same subjects agree even on noise."
    )
    return Table(caption, pd.DataFrame(table)[:_MOST_SPLITS])
