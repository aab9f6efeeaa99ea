"""One command a file, with `add_arguments` and `execute`. Only `execute` may import anything heavy."""
