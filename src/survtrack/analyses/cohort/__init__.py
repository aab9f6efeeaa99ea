"""Descriptions of the whole cohort."""
