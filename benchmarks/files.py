"""Whole commands on files, each in a process of its own."""

import gzip
import subprocess
import sys
from functools import partial
from pathlib import Path

from c45spark import C45Classifier

from .bench import Bench, folder_of, say, say_ratio

_SCRIPT = """
import sys, pandas, sklearn.tree
rows = pandas.read_csv(sys.argv[1], header=None)
labels = rows.pop(41)
for name in rows.select_dtypes(exclude="number"):
    rows[name] = pandas.factorize(rows[name])[0]
sklearn.tree.DecisionTreeClassifier(criterion="entropy").fit(rows, labels)
"""
_TRANSFORM_SCRIPT = """
import sys, c45spark, pyspark.sql
model, rows, output = sys.argv[1:]
spark = pyspark.sql.SparkSession.builder.getOrCreate()
scored = c45spark.load(model).transform(spark.read.parquet(rows)).drop("rawPrediction")
scored.write.parquet(output, "overwrite")
"""
# A child's peak starts at its parent's, so the parent must be a small process.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
quiet = subprocess.DEVNULL
subprocess.run([sys.executable, *sys.argv[1:]], stdout=quiet, stderr=quiet, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""
_GIGABYTE_ROWS = 2_400_000


def csv_local(bench: Bench) -> None:
    """train --engine local on KDD Cup 99 as CSV, beside pandas and scikit-learn. Needs --kdd."""
    assert bench.kdd, "Name the file with --kdd."
    path, content = bench.folder / "kdd.csv", bench.kdd.read_bytes()
    path.write_bytes(gzip.decompress(content) if bench.kdd.suffix == ".gz" else content)
    runs = bench.in_turns(
        {
            "c45spark": partial(_train, bench, path, "local", "--no-header", "--label", "_c41"),
            "script": partial(_python, "-c", _SCRIPT, str(path)),
        }
    )
    say_ratio(runs, "c45spark", "script")
    for name, timed in runs.items():
        _say_memory(name, timed.result, path)


def csv_spark(bench: Bench) -> None:
    """train --engine spark on one 1 GB CSV file, on 8 files and on Parquet; then local's memory."""
    table = bench.tables(_GIGABYTE_ROWS / bench.rows)[0]
    paths = {"Parquet": folder_of(table)}
    for name, files in (("one file", 1), ("8 files", 8)):
        paths[name] = bench.folder / f"csv-{files}"
        if not (paths[name] / "_SUCCESS").exists():
            table.repartition(files).write.csv(str(paths[name]), "overwrite", header=True)
    commands = {name: partial(_train, bench, path, "spark") for name, path in paths.items()}
    runs = bench.in_turns(commands, warm_up=False)
    for other in ("8 files", "Parquet"):
        say_ratio(runs, "one file", other)
    [file] = paths["one file"].glob("*.csv")
    _say_memory("local", _train(bench, file, "local"), file)


def gates(bench: Bench) -> None:
    """predict with its gates, beside a script that loads, transforms and writes without any."""
    table, model = bench.tables()[0], bench.folder / "gates-model"
    C45Classifier().fit(table).write().overwrite().save(str(model))
    rows = str(folder_of(table))
    predict = ["-m", "c45spark", "predict", "--engine", "spark", "--overwrite", "--input", rows]
    predict += ["--model", str(model), "--output", str(bench.folder / "predicted")]
    script = ["-c", _TRANSFORM_SCRIPT, str(model), rows, str(bench.folder / "transformed")]
    runs = {"predict": partial(_python, *predict), "script": partial(_python, *script)}
    say_ratio(bench.in_turns(runs), *runs)


def _train(bench: Bench, path: Path, engine: str, *flags: str) -> int:
    model = ["--model", str(bench.folder / "model"), "--overwrite"]
    return _python(
        "-m", "c45spark", "train", "--engine", engine, "--input", str(path), *model, *flags
    )


def _python(*arguments: str) -> int:
    """The most memory that the process held, in bytes."""
    return int(subprocess.check_output([sys.executable, "-c", _PEAK_OF_CHILD, *arguments]))


def _say_memory(name: str, peak: int, path: Path) -> None:
    size = path.stat().st_size
    say(f"{name}: {peak / 1e9:.2f} GB, {peak / size:.1f} times the file's {size / 1e6:,.0f} MB")
