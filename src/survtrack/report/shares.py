"""Probabilities and other shares, to the same three places in every cell."""

import math


def share(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def share_with_interval(value: float, low: float, high: float) -> str:
    return share(value) + ("" if math.isnan(low) else f"\n{share(low)} to {share(high)}")
