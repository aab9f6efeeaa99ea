"""MLflow runs and the Optuna journal."""
