"""From a file to rows and columns, not yet cleaned."""
