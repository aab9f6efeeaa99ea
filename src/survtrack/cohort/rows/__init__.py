"""Which rows belong to one subject, and what several rows of a subject mean."""
