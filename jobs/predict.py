"""`spark-submit jobs/predict.py` takes the arguments of `c45spark predict`."""

import sys

from c45spark.cli import main

if __name__ == "__main__":
    sys.argv[1:] = ["predict", *sys.argv[1:], "--engine", "spark"]
    if status := main():  # Databricks takes even sys.exit(0) for a failure.
        sys.exit(status)
