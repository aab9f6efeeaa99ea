"""Gradient-boosted trees from XGBoost."""
