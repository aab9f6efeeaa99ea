"""Survival forests on one engine."""
