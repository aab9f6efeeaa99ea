"""Predicted against observed risk at one time. It needs a Cox model, and so cannot live in `metrics`."""
