"""Pipelines, and the catalog of names."""
