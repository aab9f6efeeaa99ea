"""Score tests of many columns at once."""
