"""What drives a model's predictions: importances and Shapley values."""
