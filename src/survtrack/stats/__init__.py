"""Estimates that use outcomes alone: Kaplan-Meier, the NPMLE and pseudo-values."""
