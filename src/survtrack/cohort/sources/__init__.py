"""Downloads whose layout is known."""
