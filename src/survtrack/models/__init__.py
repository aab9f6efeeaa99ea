"""The model contract and the model families."""
