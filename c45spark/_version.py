"""The release, which saved models and `--version` name."""

__version__ = "0.4.0"
