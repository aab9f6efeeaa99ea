"""A comparison of models: its config, tasks, search and results."""
