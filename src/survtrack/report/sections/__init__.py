"""The report's sections, one to a file.

Each has an `ORDER`, and a `section(result)` that returns None where it does not apply.
"""
