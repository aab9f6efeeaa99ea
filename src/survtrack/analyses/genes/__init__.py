"""Gene lists, their networks and their meaning."""
