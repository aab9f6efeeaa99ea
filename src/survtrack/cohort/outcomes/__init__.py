"""From columns of times and statuses, or from visits, to an outcome."""
