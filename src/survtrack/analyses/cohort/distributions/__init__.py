"""Parametric families, fitted to the whole cohort."""
