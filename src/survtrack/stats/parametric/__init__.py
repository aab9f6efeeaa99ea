"""Parametric survival distributions: the families, their likelihood, and tests of fit."""
