"""A model as the user specifies it: transforms, splines, interactions and strata."""
