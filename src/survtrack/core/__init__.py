"""Outcomes, curves, splits, storage, the cache and errors."""
