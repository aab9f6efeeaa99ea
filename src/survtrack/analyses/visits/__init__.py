"""What a study of repeated visits adds to the report."""
