"""Growing trees on binned columns, for the survival forests and the forest imputer."""
