"""From what people type in cells to labels, numbers and dates."""
