"""Illness that is seen only at visits, with death: the likelihood, and the fit without covariates."""
