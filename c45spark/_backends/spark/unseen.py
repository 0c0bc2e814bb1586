"""Warning of unseen values while Spark scores, from the counts that its tasks send back anyway."""

import logging
from collections.abc import Callable

from pyspark import TaskContext
from pyspark.accumulators import AccumulatorParam
from pyspark.sql import SparkSession

from ..._errors import C45Warning, warn
from ..._schema.unseen import Unseen, UnseenValues
from ..._session import is_connect

Found = dict[str, UnseenValues]


def reporter(spark: SparkSession, total: Unseen) -> Callable[[Found], None]:
    """What a task calls with each batch's counts.

    Spark Connect has no accumulators, so there the warnings are in the executors' logs.
    """
    counts = _Counts(total)
    if is_connect(spark):
        return counts.warn_once
    return spark.sparkContext.accumulator({}, counts).add


class _Counts(AccumulatorParam[Found]):
    def __init__(self, total: Unseen) -> None:
        self._total, self._said = total, set[object]()

    def zero(self, value: Found) -> Found:
        return {}

    def addInPlace(self, value1: Found, value2: Found) -> Found:
        """Spark calls this in a task, and on the driver as each task ends."""
        if TaskContext.get() is None:
            self.warn_once(value2)
            return value1
        for name, found in value2.items():
            value1.setdefault(name, UnseenValues()).merge(found)
        return value1

    def warn_once(self, more: Found) -> None:
        for name, found in more.items():
            self._total.found[name].merge(found)
        for key, message in self._total.messages():
            if key not in self._said:
                self._said.add(key)
                try:
                    warn(f"{message} That is among the rows scored so far.")
                except C45Warning:  # An error in this thread would end Spark's session.
                    logging.getLogger("c45spark").error(message)
