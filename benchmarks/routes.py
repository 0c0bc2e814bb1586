"""The two routes from Parquet to the tasks, beside a fit in one process."""

from functools import partial
from typing import Any

import pyarrow.parquet as pq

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
