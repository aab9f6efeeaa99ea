"""The deep survival forest."""
