"""Bytes become a typed table."""
