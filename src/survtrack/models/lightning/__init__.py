"""What every network shares: its LightningModule, its data, and the two loops that train it."""
