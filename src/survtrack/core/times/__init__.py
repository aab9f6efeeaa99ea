"""Units of time, sound horizons and survival classes."""
