"""Scores of held-out predictions."""
