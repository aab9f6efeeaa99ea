"""Every model as a classifier of survival time."""
