"""Riley's criteria for the number of subjects that developing a survival model takes (Stat Med 2019; 38: 1276)."""

import math

from survtrack.stats.paired import Z_95

SHRINKAGE = 0.9
OPTIMISM = 0.05
RISK_MARGIN = 0.05
# Where nothing is known of a model's strength, they advise this share of the greatest R-squared.
USUAL_SHARE = 0.15


def greatest_r_squared(event_share: float) -> float:
    """Cox and Snell's R-squared cannot reach 1."""
    return 1 - math.exp(2 * event_share * (math.log(event_share) - 1))


def r_squared_from_c(c_index: float, event_share: float) -> float:
    """Cox and Snell's, by way of Royston's D and O'Quigley's R-squared."""
    d = 5.5 * (c_index - 0.5) + 10.26 * (c_index - 0.5) ** 3
    index_variance = math.pi / 8 * d**2
    return 1 - (1 + index_variance) ** -event_share


def for_shrinkage(parameters: int, r_squared: float, shrinkage: float = SHRINKAGE) -> int:
    """So that the calibration slope in new subjects is expected to be `shrinkage` or more."""
    return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))


def for_optimism(parameters: int, r_squared: float, event_share: float) -> int:
    """So that Nagelkerke's R-squared is overstated by no more than `OPTIMISM`."""
    shrinkage = r_squared / (r_squared + OPTIMISM * greatest_r_squared(event_share))
    return for_shrinkage(parameters, r_squared, shrinkage)


def for_overall_risk(event_share: float, mean_time_at_risk: float, time: float) -> int:
    """So that, under a constant hazard, the 95% interval of the risk by `time` lies within `RISK_MARGIN` of it."""
    hazard = event_share / mean_time_at_risk * time
    survival = math.exp(-hazard)
    # The curve is convex, so the limit on the side of better survival is the further one.
    allowed = math.log(survival + RISK_MARGIN) + hazard
    return math.ceil((Z_95 * hazard / allowed) ** 2 / event_share)
