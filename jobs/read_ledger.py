"""Copy a store's decisions to a local file, reading them as Spark does. It needs only Spark."""

import json
import re
import sys
from pathlib import Path

from pyspark.sql import SparkSession

if __name__ == "__main__":
    store, target = sys.argv[1:]
    literal = re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", store)  # Spark takes every path for a glob.
    reader = SparkSession.builder.getOrCreate().read
    files = reader.text(f"{literal}/ledger", wholetext=True, pathGlobFilter="[0-9]*.json")
    rows = sorted(files.select("_metadata.file_name", "value").collect())
    Path(target).write_text(json.dumps([json.loads(row.value) for row in rows]))
