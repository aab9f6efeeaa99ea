"""A study's gene signature."""
