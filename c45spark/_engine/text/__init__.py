"""The pass that finds out what a text file's cells hold."""
