"""The one gate for new rows: `predict`, `validate`, `explain`, the server and a loaded model all pass through it."""
