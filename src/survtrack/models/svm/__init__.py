"""The ranking support vector machine."""
