"""Matrices of genes and the like, and joining them to subjects."""
