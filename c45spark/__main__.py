"""`python -m c45spark`."""

from .cli import main

if status := main():  # Databricks takes even an exit with 0 for a failure.
    raise SystemExit(status)
