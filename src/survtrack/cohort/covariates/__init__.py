"""Which columns a model may see, and as what type."""
