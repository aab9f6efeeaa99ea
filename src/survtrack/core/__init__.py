"""What every layer shares: outcomes, curves, splits, the cache and errors."""
