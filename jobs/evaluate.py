"""`spark-submit jobs/evaluate.py` takes the arguments of `c45spark evaluate`."""

import sys

from c45spark.cli import main

if __name__ == "__main__":
    sys.argv[1:] = ["evaluate", *sys.argv[1:], "--engine", "spark"]
    if status := main():  # Databricks takes even sys.exit(0) for a failure.
        sys.exit(status)
