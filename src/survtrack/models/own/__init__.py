"""Models that are the user's: a scikit-survival estimator, or predictions that were made elsewhere."""
