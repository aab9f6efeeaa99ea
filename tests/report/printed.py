"""Sets the numbers that a page prints against the CSV files beside it, without the report's own formatting."""

import re

import pandas as pd

from survtrack.metrics.scorer import METRICS

NUMBER = re.compile(r"(<?)([-+]?\d[\d,]*(?:\.(\d+))?)")


def assert_prints(text, *values):
    """The numbers in `text` are the known `values`, in order, each right to its last digit."""
    known = [value for value in values if pd.notna(value)]
    found = NUMBER.findall(text)
    assert len(found) == len(known), (text, values)
    for (is_below, digits, decimals), value in zip(found, known, strict=True):
        printed = float(digits.replace(",", ""))
        assert value < printed if is_below else abs(value - printed) <= 0.5001 * 10 ** -len(decimals), (text, values)


def check_study(page, result):
    """Every section that the study has, of those which are checked here."""
    checks = {
        "Scores": _scores,
        "Comparisons": _comparisons,
        "Ablations": _ablations,
        "Scores over time": _over_time,
        "What the visits are worth": _landmarks,
        "Hazard ratios": _hazard_ratios,
        "The winner's optimism": _optimism,
        "The model's equation": _equation,
        "Subgroups": _subgroups,
        "Across centres": _centres,
        "What each block adds": _blocks,
    }
    assert {"Scores", "Comparisons"} <= page.tables.keys()
    for title, check in checks.items():
        if title in page.tables:
            check(page.tables[title], result)


def _read(result, name):
    return pd.read_csv(result.folder / f"{name}.csv")


def _metric(result, heading):
    """That which a heading names."""
    named = [name for name in METRICS if result.events.label(name) in heading]
    return max(named, key=lambda name: len(result.events.label(name)))


def _side_by_side(tables, rows):
    return zip(pd.concat(tables).to_dict("records"), rows.itertuples(), strict=True)


def _scores(tables, result):
    summary = _read(result, "summary").set_index(["model", "metric"])
    seen = set()
    for table in tables:
        for (model, heading), text in table.set_index("Model").stack().items():
            key = model, _metric(result, heading)
            assert_prints(text, *summary.loc[key, ["mean", "low", "high"]])
            seen.add(key)
    assert seen == set(summary.index)


def _difference(result, model, other, metric):
    """The file has each pair one way round."""
    pairs = _read(result, "comparisons").set_index(["model", "other", "metric"])
    if (model, other, metric) in pairs.index:
        return pairs.loc[model, other, metric].to_dict()
    row = pairs.loc[other, model, metric].to_dict()
    return row | {"difference": -row["difference"], "low": -row["high"], "high": -row["low"]}


def _comparisons(tables, result):
    lead = _read(result, "summary").query("metric == @result.lead_metric").set_index("model")["mean"]
    best = (METRICS[result.lead_metric].sign * lead).idxmax()
    for table in tables:
        assert set(table["Against"]) == set(lead.index) - {best}
        for other, *cells in table.itertuples(index=False):
            row = _difference(result, best, other, _metric(result, table.columns[1]))
            assert_prints(" ".join(cells), *map(row.get, ["difference", "low", "high", "p", "holm_p", "wilcoxon_p"]))


def _ablations(tables, result):
    for table, base in zip(tables, result.manifest.config.ablations, strict=True):
        for (variant, heading), text in table.set_index("Variant").stack().items():
            row = _difference(result, f"{base}-{variant}", base, _metric(result, heading))
            assert_prints(text, *map(row.get, ["difference", "low", "high", "holm_p"]))


def _at_times(table, scores):
    """Each model's rows of the page are in the file's order."""
    for model, own in table.groupby("Model"):
        for metric, heading in (("auc", "AUC"), ("brier", "Brier score"), ("scaled_brier", "Scaled Brier")):
            rows = scores[(scores["model"] == model) & (scores["metric"] == metric)]
            for shown, row in _side_by_side([own], rows):
                assert_prints(shown[heading], row.value, row.low, row.high)


def _over_time(tables, result):
    _at_times(tables[0], _read(result, "scores_by_time"))


def _landmarks(tables, result):
    scores = _read(result, "scores_by_time")
    _at_times(tables[0], scores[scores["time"] == scores["time"].max()])


def _hazard_ratios(tables, result):
    cells = [row for table in tables for row in table.itertuples(index=False)]
    for shown, row in zip(cells, _read(result, "tables/hazard_ratios").itertuples(), strict=True):
        assert shown[0] == row.column
        assert_prints(" ".join(shown[2:5]), row.hazard_ratio, row.low, row.high, row.p)


def _optimism(tables, result):
    for shown, row in _side_by_side(tables, _read(result, "tables/optimism")):
        assert shown["Model"] == row.model
        assert_prints(f"{shown['As listed']} {shown['Corrected']}", row.apparent, row.corrected, row.low, row.high)


def _equation(tables, result):
    terms = [table for table in tables if "Coefficient" in table]
    for shown, row in _side_by_side(terms, _read(result, "tables/equation")):
        assert shown["Term"].splitlines()[0] == row.term
        assert abs(float(shown["Coefficient"]) - row.coefficient) <= 1e-7 * abs(row.coefficient)


def _subgroups(tables, result):
    scores = _read(result, "tables/subgroups").astype({"level": str}).set_index(["column", "level", "model", "metric"])
    cells = tables[0].set_index(["Column", "Level"]).drop(columns=["Subjects", "Events"]).stack()
    for (column, level, heading), text in cells.items():
        name, model = heading.split(", ")
        assert_prints(text, *scores.loc[(column, level, model, _metric(result, name)), ["mean", "low", "high"]])


def _centres(tables, result):
    for shown, row in _side_by_side(tables, _read(result, "tables/centres_pooled")):
        text = " ".join(shown[heading] for heading in ("Pooled", "In a new centre", "Tau", "p"))
        assert_prints(text, row.value, row.low, row.high, row.new_low, row.new_high, row.tau, row.p)


def _blocks(tables, result):
    gains = _read(result, "tables/block_gains").set_index(["block", "metric"])
    for (block, heading), text in tables[0].set_index("Block").filter(like="Change in").stack().items():
        assert_prints(text, *gains.loc[(block, _metric(result, heading)), ["difference", "low", "high", "holm_p"]])
