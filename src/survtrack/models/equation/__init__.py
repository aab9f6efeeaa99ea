"""A fitted regression in the user's units: its terms, its baseline risk and its uncertainty."""
