"""Joining a matrix's samples to the cohort's subjects."""
