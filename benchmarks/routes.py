"""The two routes from Parquet to the tasks: beside one process, and as a table grows."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from c45spark import C45Classifier, CompactTreeClassifier

from .bench import Bench, folder_of, say, say_ratio, through_jvm


def routes(bench: Bench) -> None:
    """A fit whose tasks read Parquet, one through the JVM, and one in process with its read."""
    table = bench.tables()[0]
    learners: dict[str, Any] = {"compact": CompactTreeClassifier(), "C4.5": C45Classifier()}

    def in_process(learner: Any) -> Any:
        return learner.fit(pq.read_table(folder_of(table)))

    for name, learner in learners.items():
        if bench.only in name:
            say(f"-- {name}")
            small = bench.tables(500_000 / bench.rows)[0]
            for rows in (small, through_jvm(small)):  # This warms the session up.
                learner.fit(rows)
            contenders = {
                "by the tasks": partial(learner.fit, table),
                "through the JVM": partial(learner.fit, through_jvm(table)),
                "in process": partial(in_process, learner),
            }
            timed = bench.in_turns(contenders, warm_up=False)
            say_ratio(timed, "by the tasks", "in process")
            say_ratio(timed, "through the JVM", "in process")
            trees = {each.result.toText() for each in timed.values()}
            say("the trees are the same" if len(trees) == 1 else "THE TREES DIFFER")


def growth(bench: Bench) -> None:
    """Default C4.5 on --rows beside a tenth of them, and the most memory that a worker took."""
    tables = {"a tenth": bench.tables(0.1)[0], "all rows": bench.tables()[0]}
    routes = {"by the tasks": lambda rows: rows, "through the JVM": through_jvm}
    for route, routed in routes.items():
        if bench.only in route:
            say(f"-- {route}")
            C45Classifier().fit(routed(bench.tables(500_000 / bench.rows)[0]))
            fits = {
                name: partial(fit_and_say_memory, C45Classifier(), routed(rows))
                for name, rows in tables.items()
            }
            say_ratio(bench.in_turns(fits, warm_up=False), "all rows", "a tenth")


def fit_and_say_memory(learner: Any, table: DataFrame) -> None:
    """Linux notes each process's peak, and forgets it when told."""
    for worker in _workers():
        (worker / "clear_refs").write_text("5")
    nodes = learner.fit(table).numNodes
    statuses = "".join((worker / "status").read_text() for worker in _workers())
    peak = max(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses)))
    say(f"{nodes:,} nodes; a Python worker took at most {peak / 1e3:,.0f} MB")


def _workers() -> list[Path]:
    below = psutil.Process().children(recursive=True)
    return [Path("/proc", str(each.pid)) for each in below if "python" in each.name()]
