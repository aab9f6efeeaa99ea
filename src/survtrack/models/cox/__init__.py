"""Proportional-hazards models."""
