"""Predicted against observed risk at one time."""
