"""Closer looks at the models' held-out predictions."""
