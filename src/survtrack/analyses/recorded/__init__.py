"""Sections on what models recorded of their own fits."""
