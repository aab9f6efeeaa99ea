"""A regression model as a journal prints it: its equation, effect curves and nomogram."""
