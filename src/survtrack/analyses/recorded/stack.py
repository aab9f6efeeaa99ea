"""What `auto` is made of, and the columns that the sparse model uses."""

import pandas as pd

from survtrack.compose.stack import STACK_WEIGHTS
from survtrack.models.bayes.sparse import INCLUSION
from survtrack.report.blocks import Block, Section, Table
from survtrack.study.results.events import Events
from survtrack.study.results.reading import StudyResult

_MOST_COLUMNS = 12
_COVERS = {
    "km": "No covariates",
    "linear": "Many small linear effects",
    "smooth": "Curves and weak interactions",
    "sparse_bayes": "A few nonlinear effects among noise",
    "rsf": "Interactions, and effects that change over time",
    "weibull": "Linear effects on smooth, steadily rising or falling hazards",
}


def stack_section(result: StudyResult) -> Section | None:
    weights = result.table(STACK_WEIGHTS)
    inclusion = result.table(INCLUSION)
    blocks: list[Block] = []
    if weights is not None:
        blocks += [_weights(str(model), rows, result.events) for model, rows in weights.groupby("model", sort=False)]
    if inclusion is not None:
        by_model = _on_folds(inclusion).groupby("model", sort=False)
        blocks += [_columns(str(model), rows, result) for model, rows in by_model]
    return Section("Sparse terms" if weights is None else "Inside the stack", blocks) if blocks else None


def _on_folds(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["fold"] >= 0]


def _weights(model: str, rows: pd.DataFrame, events: Events) -> Table:
    members = _on_folds(rows).groupby("member", sort=False)
    weight = members["weight"].agg(["mean", "min", "max"])
    likelihood = members["log_likelihood"].mean()
    table = pd.DataFrame(
        {
            "Member": weight.index,
            "Covers": weight.index.map(_COVERS),
            "Weight": [f"{mean:.0%}\n{low:.0%} to {high:.0%}" for mean, low, high in weight.to_numpy()],
            "Log-likelihood gained over km": [f"{gain:+z.3f}" for gain in likelihood - likelihood["km"]],
        }
    )
    if len(final := rows[rows["fold"] < 0]):
        table["Weight in the saved model"] = [f"{share:.0%}" for share in final["weight"]]
    caption = (
        f"The members of {model}: the mean weight and its range over splits. Each split set the weights by the "
        "held-out likelihood within its own training rows; the gain is per subject, on those rows. Members that "
        "predict alike share their weight, so a weight is no test of an effect."
    )
    if events.causes:
        caption += (
            f" The likelihood covers {events.competing} too, so a member can earn its weight without predicting "
            f"{events.interest}."
        )
    return Table(caption, table, 2)


def _columns(model: str, rows: pd.DataFrame, result: StudyResult) -> Table:
    shares = (rows.groupby("feature")["probability"].sum() / result.manifest.splits).nlargest(_MOST_COLUMNS)
    caption = (
        f"The columns most often in the sparse terms of {model}: the share of posterior draws, averaged over splits. "
        "Correlated columns split their share, and among few columns even noise has a sizeable one."
    )
    if result.events.causes:
        caption += (
            f" These are terms in the cause-specific hazard of {result.events.interest}. Other columns can still "
            f"change its risk, through {result.events.competing}."
        )
    return Table(caption, pd.DataFrame({"Column": shares.index, "Share of draws": [f"{s:.0%}" for s in shares]}))
