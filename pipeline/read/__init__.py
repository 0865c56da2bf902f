"""From sources to batches of rows with standard column names and types."""
