"""One suite a file. Each has a `rows()` that yields `Row`s."""
