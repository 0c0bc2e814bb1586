"""Saved models, and the file systems that hold them."""
