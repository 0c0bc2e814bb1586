"""A write by Spark that is over when its caller goes on, however it ends.

An interrupt only ends Python's wait: Spark would go on, and put back a folder that was just
deleted. So the write has a thread of its own, and the caller's thread stays free to stop it.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from threading import Thread
from typing import TYPE_CHECKING, Any

from .._session import is_connect

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_PAUSE, _PLANNING, _LONGEST_WAIT = 0.05, 3.0, 60.0  # Seconds.
_TAGS = "spark.job.tags"


def run_write(spark: "SparkSession", write: Callable[[], object], cancel: bool = True) -> None:
    """After an interrupt, the write is cancelled, or without `cancel` left to finish."""
    jobs = _ConnectJobs(spark) if is_connect(spark) else _ClassicJobs(spark)
    outcome = Future[object]()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                jobs.tag_this_thread()
                outcome.set_result(write())
            except BaseException as error:
                outcome.set_exception(error)

    try:
        Thread(target=work, daemon=True).start()
        while not outcome.done():
            wait([outcome], _PAUSE)  # On Windows, Ctrl-C ends no wait that has no limit.
        outcome.result()
    except BaseException:
        if not outcome.cancel():
            _await_end(jobs, outcome, cancel)
        raise


class _ConnectJobs:
    def __init__(self, spark: "SparkSession") -> None:
        self._spark, self._tag = spark, _new_tag()
        self._callers_tags = set(spark.getTags())
        self._start = time.monotonic()

    def tag_this_thread(self) -> None:
        for tag in (*self._callers_tags, self._tag):
            self._spark.addTag(tag)

    def cancel(self) -> None:
        """A job that starts during its own interrupt runs on, and no later one reaches it."""
        if time.monotonic() > self._start + _PLANNING:
            self._spark.interruptTag(self._tag)

    def have_tasks(self) -> bool:
        """Spark Connect does not tell. A task that is killed deletes its own files."""
        return False


class _ClassicJobs:
    def __init__(self, spark: "SparkSession") -> None:
        self._context: Any = spark.sparkContext._jsc.sc()
        self._tag = _new_tag()
        self._callers_properties = self._context.getLocalProperties().clone()

    def tag_this_thread(self) -> None:
        self._context.setLocalProperties(self._callers_properties)  # Its job group and pool.
        self._context.addJobTag(self._tag)

    def cancel(self) -> None:
        self._context.cancelJobsWithTag(self._tag)

    def have_tasks(self) -> bool:
        """A job that fails or is cancelled does not wait for them."""
        # Spark's public status tracker loses sight of them, so this asks its scheduler.
        stages = _stages_in(self._context.taskScheduler().rootPool())
        return any(self._tag in each.properties().getProperty(_TAGS, "") for each in stages)


def _stages_in(pool: Any) -> Iterator[Any]:
    """Those with a task that waits or runs. With fair scheduling, a pool holds other pools."""
    for member in pool.schedulableQueue().toArray():
        if member.schedulableQueue() is None:
            yield member.taskSet()
        else:
            yield from _stages_in(member)


def _new_tag() -> str:
    return f"c45spark-{uuid.uuid4().hex}"


def _await_end(jobs: _ConnectJobs | _ClassicJobs, outcome: Future[object], cancel: bool) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline:
        try:
            if outcome.done() and not jobs.have_tasks():
                return
            time.sleep(_PAUSE)
            if cancel:
                jobs.cancel()  # Each time, since a write that was being planned had no job yet.
        except KeyboardInterrupt:  # People press Ctrl-C twice.
            continue
        except Exception:  # Spark may be gone. The first error is the one to tell.
            if outcome.done():
                return
