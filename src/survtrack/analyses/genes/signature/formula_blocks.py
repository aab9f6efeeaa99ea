"""A signature's formula, as the report shows it."""

import pandas as pd

from survtrack.analyses.genes.signature.figures import correlation_heatmap
from survtrack.analyses.genes.signature.tables import FrozenModel
from survtrack.core.blocks import CLINICAL, UNNAMED
from survtrack.report.blocks import Block, Table
from survtrack.report.wording import counted
from survtrack.study.results.reading import StudyResult

_MOST_ROWS = 30


def formula_blocks(result: StudyResult, frozen: FrozenModel, subject: str) -> list[Block]:
    """A frozen model's formula and its correlations. `subject` starts the sentence that introduces it."""
    formula = result.table(frozen.formula)
    pairs = result.table(frozen.correlation)
    if formula is None or pairs is None:
        return []
    count = int(formula["is_selected"].sum())
    shown = formula[:_MOST_ROWS]
    kind = "gene" if result.manifest.cohort.omics_features else "feature"
    lead = (
        f"{subject} has {counted(count, kind)}{_by_block(formula)}. tables/{frozen.name}.csv has the whole formula, "
        f"and the folder models/{frozen.name} holds the frozen model."
    )
    events = result.events
    if events.causes and result.table(frozen.baseline) is None:
        lead += (
            f" The formula is of the cause-specific hazard of {events.interest}. The absolute risk also depends on "
            f"that of {events.competing}, so take it from the frozen model."
        )
    elif events.causes:
        lead += f" The formula is of the subdistribution hazard of {events.interest}."
    table = {
        "Feature": shown["feature"],
        "Coefficient": shown["coefficient"].map("{:.3g}".format),
        "Hazard ratio": shown["hazard_ratio"].map("{:.3f}".format),
        "Hazard ratio per SD": shown["hazard_ratio_per_sd"].map("{:.3f}".format, na_action="ignore").fillna("-"),
        "Kept in": shown["selection_frequency"].map("{:.0%} of fits".format, na_action="ignore").fillna("clinical"),
    }
    cut_short = f"The first {_MOST_ROWS} of {len(formula):,} rows. " if len(formula) > _MOST_ROWS else ""
    caption = (
        f"{cut_short}Coefficients are per "
        "unit of the feature. There are no p-values or intervals: selection on the same subjects invalidates them."
    )
    blocks: list[Block] = [lead, Table(caption, pd.DataFrame(table))]
    if pairs["gene"].nunique() > 1:
        blocks.append(correlation_heatmap(pairs, f"Correlation among the leading {kind}s of the {frozen.name}."))
    return blocks


def _by_block(formula: pd.DataFrame) -> str:
    """Where blocks have names. An earlier release's table has no such column."""
    blocks = formula.get("block", pd.Series(dtype=str))
    counts = blocks[~blocks.isin([CLINICAL, UNNAMED])].value_counts()
    return f" ({', '.join(f'{count:,} from {block}' for block, count in counts.items())})" if len(counts) else ""
