"""Models of illness and death, in which each of the three transitions has proportional hazards."""
