"""Writing files safely, and only where they are ours to write."""
