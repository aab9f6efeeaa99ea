"""Scores in each centre that was left out, and pooled over them."""
