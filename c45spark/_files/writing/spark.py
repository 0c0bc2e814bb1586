"""Writing with Spark."""

import re
from functools import partial
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from ..._backends.spark.fields import kind_of
from ..._session import is_connect, quote
from ..._storage.file_system import Files
from ..._storage.shared_folders import on_hosts_that_share
from ..._storage.spark_files import files_at
from ..._storage.spark_writes import run_write
from . import DELIMITERS, FORMULA, as_text_cell

_CSV = {
    "header": "true",
    "escape": '"',
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
}
# Spark's own formats end at milliseconds.
_TIMES = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


class WritableRows(NamedTuple):
    """Rows, and how one of Spark's sources is to write them."""

    rows: DataFrame
    source: str
    options: dict[str, str]

    def save(self, partitions: list[str], folder: str, what: str) -> None:
        """`what` is the user's name for the output, of which the folder may be a draft."""
        spark = self.rows.sparkSession
        with on_hosts_that_share(folder, self.rows, what) as rows:
            writer = rows.write.format(self.source).options(**self.options)
            run_write(spark, partial(writer.partitionBy(*partitions).mode("append").save, folder))
        # Spark 3.5 ignores the extension, and Spark Connect cannot rename.
        if self.options.get("extension") == "tsv" and not is_connect(spark):
            _rename_to_tsv(files_at(folder, spark), folder)


def as_output(table: DataFrame, kind: str, guard: bool, partitions: list[str]) -> WritableRows:
    """With `guard`, no cell of a CSV file is a formula. The `partitions` are in no file."""
    if kind not in DELIMITERS:
        return WritableRows(table, kind, _TIMES if kind == "json" else {})
    cells = (
        F.col(quote(field.name))
        if field.name in partitions
        else _cell(field, guard).alias(as_text_cell(field.name) if guard else field.name)
        for field in table.schema
    )
    options = _CSV | _TIMES | {"sep": DELIMITERS[kind], "extension": kind}
    return WritableRows(table.select(*cells), "csv", options)


def _rename_to_tsv(files: Files, folder: str) -> None:
    for path in files.walk(folder):
        renamed = re.sub(r"(?<=\d)\.csv(?=[^/]*$)", ".tsv", path)  # Its checksum's file too.
        if renamed != path:
            files.move(f"{folder}/{path}", f"{folder}/{renamed}")


def _cell(field: T.StructField, guard: bool) -> Column:
    column = F.col(quote(field.name))
    if isinstance(field.dataType, T.BinaryType):
        column = F.base64(column)
    elif isinstance(field.dataType, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(column)
    elif kind_of(field) is None or isinstance(field.dataType, T.NullType | T.DayTimeIntervalType):
        column = column.cast("string")
    elif kind_of(field) != "text":
        return column
    return F.regexp_replace(column, FORMULA, "'") if guard else column
