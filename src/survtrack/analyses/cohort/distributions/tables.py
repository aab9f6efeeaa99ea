"""The tables of the parametric families."""

from survtrack.core.tables import TableSpec

DISTRIBUTION_CONDITIONAL = TableSpec(
    "distribution_conditional", ["family", "lived", "time", "survival", "low", "high"], per_subject=False
)
DISTRIBUTION_CURVES = TableSpec(
    "distribution_curves",
    [
        "family", "time", "survival", "low", "high", "cdf", "density", "hazard", "observed", "observed_low",
        "observed_high", "at_risk",
    ],
    per_subject=False,
)  # fmt: skip
DISTRIBUTION_PARAMETERS = TableSpec(
    "distribution_parameters", ["family", "parameter", "estimate", "low", "high"], per_subject=False
)
DISTRIBUTION_QUANTILES = TableSpec(
    "distribution_quantiles", ["family", "share", "time", "low", "high"], per_subject=False
)
DISTRIBUTION_RANKING = TableSpec(
    "distribution_ranking", ["family", "parameters", "log_likelihood", "aic", "step", "rounding"], per_subject=False
)
DISTRIBUTION_SURVIVAL = TableSpec(
    "distribution_survival",
    [
        "family", "time", "survival", "low", "high", "cdf", "density", "hazard", "observed", "observed_low",
        "observed_high", "at_risk",
    ],
    per_subject=False,
)  # fmt: skip
DISTRIBUTION_TESTS = TableSpec("distribution_tests", ["family", "test", "statistic", "p"], per_subject=False)
