"""Reading cohorts."""
