"""What every benchmark needs: tables, timing in turns, and errors."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pyspark.ml import Transformer
from pyspark.sql import DataFrame, SparkSession

from .tables import Shape, table

_TEST_ROWS = 500_000
EVERY_ROW = "spark_partition_id() >= 0"  # A filter that Spark cannot leave out.


class Timed(NamedTuple):
    seconds: float  # the median
    result: Any


@dataclass
class Bench:
    spark: SparkSession
    folder: Path
    rows: int
    runs: int
    only: str = ""
    kdd: Path | None = None
    flights: Path | None = None
    claims: Path | None = None
    turnout: Path | None = None

    def tables(self, share: float = 1.0, **changes: Any) -> tuple[DataFrame, DataFrame]:
        """Training and test rows of one shape."""
        shape = Shape(rows=int(share * self.rows), **changes)
        test = replace(shape, rows=min(shape.rows, _TEST_ROWS), files=0, seed=2)
        return table(self.spark, self.folder, shape), table(self.spark, self.folder, test)

    def as_parquet(self, name: str, rows: pd.DataFrame) -> DataFrame:
        """In a file for each core, which every learner on Spark then reads alike."""
        folder = self.folder / name.replace(" ", "-")
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(2):
            rows[number::2].to_parquet(folder / f"{number}.parquet", index=False)
        return self.spark.read.parquet(str(folder))

    def in_turns(
        self, contenders: Mapping[str, Callable[[], Any]], warm_up: bool = True
    ) -> dict[str, Timed]:
        """Run each contender once to warm up, and then `runs` times in turns."""
        times: dict[str, list[float]] = {name: [] for name in contenders}
        results = {}
        for _ in range(warm_up + self.runs):
            for name, contender in contenders.items():
                started = time.perf_counter()
                results[name] = contender()
                times[name].append(time.perf_counter() - started)
        medians = {name: statistics.median(taken[warm_up:]) for name, taken in times.items()}
        for name, taken in times.items():
            runs = ", ".join(f"{seconds:.2f}" for seconds in taken[warm_up:])
            say(f"{name}: {medians[name]:.2f} s ({runs})")
        return {name: Timed(medians[name], results[name]) for name in contenders}


def folder_of(table: DataFrame) -> Path:
    return Path(table.inputFiles()[0].removeprefix("file:")).parent


def through_jvm(table: DataFrame) -> DataFrame:
    """The same rows, behind a filter that keeps the tasks from reading the files themselves."""
    return table.where(EVERY_ROW)


def say(line: str) -> None:
    print(f"  {line}", flush=True)


def say_ratio(timed: dict[str, Timed], one: str, other: str) -> None:
    say(f"{one} / {other} = {timed[one].seconds / timed[other].seconds:.3f}")


def say_quality(name: str, model: Transformer, test: DataFrame) -> None:
    tree: Any = getattr(model, "stages", [model])[-1]
    scored = model.transform(test)
    if "Regress" in type(tree).__name__:
        error = (
            f"RMSE {scored.selectExpr('sqrt(avg(pow(prediction - label, 2)))').collect()[0][0]:.4f}"
        )
    else:
        error = f"error {scored.selectExpr('avg(int(prediction != label))').collect()[0][0]:.2%}"
    if hasattr(tree, "numRules"):
        size = f"{tree.numRules} rules"
    elif hasattr(tree, "get_booster"):
        size = f"{tree.get_booster().num_boosted_rounds()} rounds"
    elif hasattr(tree, "totalNumNodes"):
        size = f"{tree.totalNumNodes:,} nodes"
    else:
        leaves = getattr(tree, "numLeaves", (tree.numNodes + 1) // 2)
        size = f"{tree.numNodes:,} nodes, {leaves:,} leaves"
    say(f"{name}: {error}, {size}")
