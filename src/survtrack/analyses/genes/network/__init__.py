"""The correlation network of the genes that are associated with the outcome."""
