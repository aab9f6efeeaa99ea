"""A regression's equation on the page, with all that it takes to work out a risk by hand."""

import numpy as np
import pandas as pd

from survtrack.models.equation.equation import INTERCEPT, Ratio
from survtrack.report.blocks import Block, Table
from survtrack.report.wording import p_value

_MOST_TERMS_SHOWN = 80
_CUMULATIVE_HAZARDS = {
    "exponential": "z",
    "weibull": "z^k",
    "log_logistic": "log(1 + z^k)",
    "log_normal": "-log(1 - Phi(log(z) / k)), with Phi the standard normal distribution function",
    "pareto": "log(1 + k z) / k",
}
_JOINING = (
    "The risks come from all the causes' hazards together. Start at time 0 with S = 1 and a risk of 0, and go down the "
    "baseline table's steps. Over a step, let a be the increase in H for {event}, and b the increase for all causes "
    "together. The risk grows by S (1 - exp(-b)) a / b, and S is then multiplied by exp(-b). In the step within which "
    "your time falls, keep b, but count a only up to that time."
)


def equation_blocks(terms: pd.DataFrame, baseline: pd.DataFrame, inputs: pd.DataFrame, unit: str | None) -> list[Block]:
    """From one model's tables."""
    blocks: list[Block] = [instructions(terms, baseline)]
    if terms["term"].nunique() > _MOST_TERMS_SHOWN:
        blocks.append(f"Its {terms['term'].nunique() - 1:,} terms are too many to show. They are in equation.csv.")
    else:
        blocks += [_terms(own, cause) for cause, own in terms.groupby("cause", sort=False, dropna=False)]
        headings = {"column": "Column", "holds": "Holds", "if_missing": "If missing"}
        blocks.append(Table("What the equation takes.", inputs[list(headings)].rename(columns=headings), 3))
    return [*blocks, _baseline(baseline, unit)]


def instructions(terms: pd.DataFrame, baseline: pd.DataFrame) -> str:
    is_joined = bool(baseline["is_step"].any())
    sentences = [
        f"Multiply each term by its coefficient and add them up, with the intercept, for the linear predictor LP"
        f"{' of each cause' if is_joined else ''}. Logarithms are natural, and square brackets are 1 if what they "
        "hold is true, and otherwise 0."
    ]
    parametric = baseline.dropna(subset="family").drop_duplicates("cause")
    for row in parametric.itertuples():
        shape = "" if pd.isna(row.shape) else f" and k = {row.shape:.10g}"
        start = f"(t - {row.location:.10g})" if row.location else "t"
        sentences.append(
            f"The cumulative hazard{f' of {row.cause}' if is_joined else ''} is H(t) = "
            f"{_CUMULATIVE_HAZARDS[str(row.family)]}, where z = {start} / exp(LP){shape}."
        )
    if baseline["family"].isna().any():
        whose = "the subject's stratum's" if baseline["stratum"].notna().any() else "the"
        sentences.append(
            f"{'Otherwise the' if len(parametric) else 'The'} cumulative hazard is H(t) = H0(t) exp(LP), with H0 "
            f"{whose} baseline."
        )
    event = terms["cause"].iloc[0]
    if is_joined:
        sentences.append(_JOINING.format(event=event))
    else:
        sentences.append(f"The risk of {'the event' if pd.isna(event) else event} by time t is 1 - exp(-H(t)).")
    return " ".join(sentences)


def _terms(terms: pd.DataFrame, cause: object) -> Table:
    ratio = str(terms["ratio_of"].iloc[0])
    # A spline's own terms, and their products, have no ratio that could be read alone.
    curved = [name.rstrip("'") for name in terms["term"] if name.endswith("'")]
    is_first_of_several = terms["part"].duplicated(keep=False) & ~terms["part"].duplicated()
    rows = []
    for row, has_joint_test in zip(terms.itertuples(), is_first_of_several, strict=True):
        name = str(row.term)
        is_readable = name != INTERCEPT and not any(part.rstrip("'") in curved for part in name.split(":"))
        has_error = pd.notna(row.standard_error)
        limits = f"\n{_ratio(row.low)} to {_ratio(row.high)}" if has_error else ""
        rows.append(
            {
                "Term": name if row.definition in (name, "1") else f"{name}\n{row.definition}",
                "Coefficient": f"{row.coefficient:.8g}",
                "Standard error": f"{row.standard_error:.3g}" if has_error else "",
                f"{ratio.capitalize()} ratio": f"{_ratio(row.ratio)}{limits}" if is_readable else "",
                "p": p_value(row.p) if has_error else "",
                "Joint p": p_value(row.part_p) if has_joint_test and has_error else "",
            }
        )
    table = pd.DataFrame(rows)
    meaning = "Above 1, the event comes later." if ratio == Ratio.TIME else "Above 1, the hazard is higher."
    caption = (
        f"The equation{'' if pd.isna(cause) else f' for {cause}'}. A ratio is for one more of its term, with its 95% "
        f"interval where the fit has one. {meaning} A level's ratio is against the level that has no row. A joint p "
        "tests all the terms of a spline or a category."
    )
    if (terms["term"].str.contains(":") & terms["definition"].str.contains(" * ", regex=False)).any():
        caption += " A term that is also part of an interaction has its ratio where the other part is 0."
    return Table(caption, table.loc[:, (table != "").any()])


def _ratio(value: float) -> str:
    """With enough digits to tell it from 1."""
    digits = np.clip(2 - np.floor(np.log10(abs(value - 1) or 1.0)), 3, 6) if value < 1e6 else 3
    return f"{value:.{int(digits)}g}"


def _baseline(baseline: pd.DataFrame, unit: str | None) -> Table:
    is_joined = baseline["is_step"].any()
    by_time = baseline.drop_duplicates("time")
    table = pd.DataFrame({f"Time ({unit})" if unit else "Time": [f"{time:.8g}" for time in by_time["time"]]})
    if is_joined:
        table["Row"] = np.where(by_time["is_step"], "end of a step", "within a step")
    for (cause, stratum), own in baseline.groupby(["cause", "stratum"], sort=False, dropna=False):
        name = ", ".join(["H0", *(str(part) for part in (cause, stratum) if pd.notna(part))])
        table[name] = [f"{value:.7g}" for value in own["cumulative_hazard"]]
        if not is_joined and pd.isna(stratum):
            table["Baseline risk"] = [f"{-np.expm1(-value):.6g}" for value in own["cumulative_hazard"]]
    return Table("The baseline: the cumulative hazard H0 where LP is 0, as it is for an average subject.", table, 0)
