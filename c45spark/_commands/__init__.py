"""The commands: their options, the files that they read and write, and retraining."""
