"""Which cells of a file are data, and what the file declares about them."""
