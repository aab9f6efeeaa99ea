"""The stored format: stable tags and versions, so that the code behind them can move."""
