"""Showing how far a fit has come: a bar for people, log lines for batch jobs."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pyspark.sql import SparkSession

from .._session import is_connect

logger = logging.getLogger("c45spark")
_QUIET_SECONDS = 5.0  # a fit that ends sooner shows nothing
_DESCRIPTION = "spark.job.description"

Report = Callable[..., None]


@contextmanager
def progress(spark: SparkSession) -> Iterator[Report]:
    """Yields `report(phase, share of rows settled)`, which also names the coming Spark jobs."""
    from tqdm import tqdm  # here, because executors import this module and need no tqdm

    started, share = time.monotonic(), 0.0
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    watched = sys.stderr.isatty() or shell is not None
    layout = "{desc}: {percentage:3.0f}% of rows settled |{bar}| {elapsed}"
    bar = tqdm(
        total=1,
        delay=_QUIET_SECONDS,
        leave=False,
        disable=not watched,
        bar_format=layout,
        miniters=0,
    )
    context = None if is_connect(spark) else spark.sparkContext

    def report(phase: str, settled: float | None = None) -> None:
        nonlocal share
        share = share if settled is None else settled
        if context:
            context.setLocalProperty(_DESCRIPTION, f"c45spark: {phase}")
        bar.set_description_str(phase, refresh=False)
        bar.bar_format = layout if share else "{desc}: {elapsed}"
        bar.update(share - bar.n)
        elapsed = time.monotonic() - started
        done = f"{share:.0%} of rows settled, " if share else ""
        line = f"{phase} ({done}{elapsed:.0f} s)"
        if logger.isEnabledFor(logging.INFO):
            logger.log(logging.DEBUG if watched else logging.INFO, line, extra={"phase": phase})
        elif not watched and elapsed > _QUIET_SECONDS and logger.level == logging.NOTSET:
            print(f"c45spark: {line}", file=sys.stderr)

    with ExitStack() as stack:
        stack.callback(bar.close)
        if context:
            before: Any = context.getLocalProperty(_DESCRIPTION)  # None unsets it
            stack.callback(context.setLocalProperty, _DESCRIPTION, before)
        yield report
