"""From a user's columns to a numeric matrix, learned on training rows."""
