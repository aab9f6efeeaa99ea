"""The parts of validating a frozen model on another cohort."""
