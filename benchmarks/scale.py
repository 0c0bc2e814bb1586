"""The billion-row slice: one core's share of a large job, on one machine."""

import logging
import statistics
import uuid
from collections import Counter, defaultdict
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from c45spark import C45Classifier

from .bench import Bench, say, say_ratio, through_jvm

# 2 million rows then have as many large nodes as a billion have with the default.
_LOCAL_ROWS = 500
_VARIANTS = {"complete": (0.0, None), "with gaps": (0.2, None), "8 tasks": (0.0, 8)}


def billion(bench: Bench) -> None:
    """The billion-row slice beside a default fit: time, passes and bytes. --only picks variants."""
    for variant, (missing, partitions) in _VARIANTS.items():
        if bench.only in variant:
            say(f"-- {variant}")
            _compare(bench, through_jvm(bench.tables(missing=missing)[0]), partitions)


def _compare(bench: Bench, table: DataFrame, partitions: int | None) -> None:
    learners = {
        "slice": C45Classifier(localRows=_LOCAL_ROWS, numPartitions=partitions),
        "default": C45Classifier(numPartitions=partitions),
    }
    learners["slice"].fit(table.limit(200_000).repartition(2))  # This warms the session up.
    costs: dict[str, list[Counter[str]]] = defaultdict(list)

    def fit(name: str) -> None:
        costs[name].append(_costs_of_fit(learners[name], table))

    timed = bench.in_turns({name: partial(fit, name) for name in learners}, warm_up=False)
    say_ratio(timed, "slice", "default")
    moved = {}
    for name, runs in costs.items():
        median = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        moved[name] = median["shuffled"] + median["collected"]
        say(
            f"{name}: {median['levels']:.0f} levels; {median['shuffled'] / 1e6:,.0f} MB shuffled "
            f"and {median['collected'] / 1e6:,.0f} MB collected, of which the levels' are "
            f"{median['shuffled in levels'] / 1e6:,.0f} and "
            f"{median['collected in levels'] / 1e6:,.0f}"
        )
    say(f"bytes: slice / default = {moved['slice'] / moved['default']:.3f}")


def _costs_of_fit(learner: C45Classifier, table: DataFrame) -> Counter[str]:
    """The bytes are from Spark's own metrics of each stage."""
    context: Any = table.sparkSession.sparkContext
    costs, group = Counter[str](), uuid.uuid4().hex

    def count_level(record: logging.LogRecord) -> bool:
        costs["levels"] += 1 if "growing level" in record.getMessage() else 0
        return False

    logger = logging.getLogger("c45spark")
    logger.setLevel(logging.INFO)
    logger.addFilter(count_level)
    context.setLocalProperty("spark.jobGroup.id", group)
    learner.fit(table)
    context.setLocalProperty("spark.jobGroup.id", None)
    logger.removeFilter(count_level)

    context._jsc.sc().listenerBus().waitUntilEmpty()
    status = context.statusTracker()
    jobs = map(status.getJobInfo, status.getJobIdsForGroup(group))
    for number in {stage for job in jobs for stage in job.stageIds}:
        stage = context._jsc.sc().statusStore().lastStageAttempt(number)
        own = {"shuffled": stage.shuffleWriteBytes(), "collected": stage.resultSize()}
        costs.update(own)
        if "growing level" in str(stage.description()):
            costs.update({f"{kind} in levels": size for kind, size in own.items()})
    return costs
