"""The catalog's names, a family to a file. Each file has `ENTRIES`: name to model or selector class."""
