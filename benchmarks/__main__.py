"""Run benchmarks by name, in one local Spark session."""

import argparse
import os
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from . import (
    bad_months,
    cold,
    comparison,
    costs,
    evidence,
    files,
    ordinary,
    questions,
    routes,
    scale,
    serving,
    shapes,
    speed,
    steering,
)
from .bench import Bench

_SETTINGS: dict[str, Any] = {
    "spark.driver.memory": "8g",
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.python.unix.domain.socket.dir": "/tmp",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.driver.maxResultSize": "2g",
    "spark.ui.showConsoleProgress": "false",
}
_BENCHMARKS = {
    function.__name__: function
    for function in (
        *(speed.fit, speed.depth10, speed.transform, speed.rules),
        *(speed.page, speed.small, cold.cold, cold.first_fits, speed.phases, speed.compact),
        *(speed.forest, speed.boosting, comparison.ensembles, files.csv_local, files.csv_spark),
        *(steering.steering, steering.months, serving.one_row),
        *(evidence.needles, evidence.noise, evidence.regression, evidence.monotone, evidence.size),
        *(bad_months.bad_months, bad_months.bad_weeks, ordinary.ordinary),
        *(files.gates, shapes.skewed, shapes.grouping),
        *(comparison.compare, comparison.ratios, comparison.chart, scale.billion),
        *(routes.routes, routes.growth),
        *(questions.rates, questions.ranges, questions.effects, questions.targets),
        *(
            costs.gaps,
            costs.many_values,
            costs.memory,
            costs.start,
            costs.tuning,
            costs.folds,
            costs.width,
        ),
    )
}


def main() -> None:
    listing = "\n".join(f"{name:15} {function.__doc__}" for name, function in _BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks", epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="+", choices=_BENCHMARKS, metavar="NAME")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="run the tables whose names hold this text")
    parser.add_argument("--kdd", type=Path, help="KDD Cup 99's 10%% set, as CSV with no header")
    parser.add_argument("--flights", type=Path, help="flights-3m.parquet of vega-datasets")
    parser.add_argument("--claims", type=Path, help="freMTPL2freq of CASdatasets, as Parquet")
    parser.add_argument("--turnout", type=Path, help="the table social of R's qss, as Parquet")
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "c45spark-benchmarks")
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    spark = SparkSession.builder.master("local[2]").config(map=_SETTINGS).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    bench = Bench(spark, **{key: value for key, value in vars(options).items() if key != "names"})
    for name in options.names:
        print(f"{name}: {_BENCHMARKS[name].__doc__}", flush=True)
        _BENCHMARKS[name](bench)


main()
