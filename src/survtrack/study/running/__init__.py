"""Tasks, their searches, and where they run."""
