"""A table becomes a cohort: its outcome, ids, covariates and omics."""
