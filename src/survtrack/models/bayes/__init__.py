"""Hazard models whose priors do the work of tuning."""
