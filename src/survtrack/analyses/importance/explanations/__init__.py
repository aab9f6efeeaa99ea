"""Importances, SHAP values and correlated columns."""
