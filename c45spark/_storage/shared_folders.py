"""A write to a machine's own file system, which the hosts of a cluster need not share.

Spark does not check that. An executor would write its rows to its own disk, and the driver
would commit the rest as if they were all.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from .._errors import InputError
from .._session import is_in_cluster_mode, setting
from .file_system import is_local, new_draft
from .local_files import local_path
from .ownership import delete_draft
from .spark_files import files_at

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

_UNSEEN = "This host does not see the driver's folder"
_FIRST_TASKS = 32  # So many ask before the write starts.


@contextmanager
def on_hosts_that_share(folder: str, rows: "DataFrame", what: str) -> Iterator["DataFrame"]:
    """The rows, which no host gets to write unless it sees the folder. `what` names that."""
    spark = rows.sparkSession
    files = files_at(folder, spark)
    if not (_has_other_hosts(spark) and is_local(files.uri(folder))):
        yield rows
        return
    if is_in_cluster_mode(spark) and local_path(folder).resolve().is_relative_to(Path.cwd()):
        raise _not_shared(what)  # An executor on this host would see it, but only until the end.
    draft = new_draft(folder)
    try:
        files.add_text(draft, 0, "")
        if not files.visible_names(draft):  # Through Spark Connect, an executor wrote it.
            raise _not_shared(what)
        [marker] = spark.read.text(files.uri(draft)).inputFiles()
        if not is_local(marker):
            yield rows
            return
        marker = str(local_path(unquote(marker)))
        # These answer and do not fail, since Spark would try a failed task on another host.
        asking = spark.range(0, _FIRST_TASKS, 1, _FIRST_TASKS)
        if asking.where(_sees(marker, or_fails=False)).count() < _FIRST_TASKS:
            raise _not_shared(what)
        yield rows.where(_sees(marker, or_fails=True))  # A host may join later.
    except Exception as error:
        if _UNSEEN in str(error):
            raise _not_shared(what) from None
        raise
    finally:
        delete_draft(files, draft)


def require_shared(folder: str, spark: "SparkSession", what: str) -> None:
    with on_hosts_that_share(folder, spark.range(0), what):
        pass


def _not_shared(what: str) -> InputError:
    return InputError(
        f"{what} is on a disk that the cluster's hosts do not share. Name a place on HDFS, in "
        "an object store, or on a disk that every host mounts."
    )


def _has_other_hosts(spark: "SparkSession") -> bool:
    """A platform that hides its master has no disks that a user could name."""
    return not re.fullmatch(r"(local(\[.*\])?)?", setting(spark, "spark.master"))


def _sees(marker: str, or_fails: bool) -> "Column":
    """Whether the task's host has that file. It needs no c45spark on the executors."""
    import pandas as pd
    from pyspark.sql import functions as F
    from pyspark.sql.pandas.functions import pandas_udf

    complaint = _UNSEEN

    def check(trues: pd.Series) -> pd.Series:
        is_seen = os.path.exists(marker)
        if or_fails and not is_seen:
            raise OSError(complaint)
        return trues & is_seen

    # Spark would move a deterministic condition away from the task that writes.
    decorator: Any = pandas_udf
    condition: Column = decorator(check, "boolean").asNondeterministic()(F.lit(True))
    return condition
