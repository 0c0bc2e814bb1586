"""From bytes to batches of text cells, and from a table to files."""
