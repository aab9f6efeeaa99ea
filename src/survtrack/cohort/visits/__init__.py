"""Repeated visits: reading them, and turning a cohort with visits into one of landmark rows."""
