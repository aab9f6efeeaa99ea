"""A study of many simulated cohorts."""
