"""A user's own repository."""
