"""The sections that every study has. Each returns None where it does not apply."""
