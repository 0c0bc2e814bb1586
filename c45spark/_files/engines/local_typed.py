"""Parquet and ORC in this process, with the types that Spark would give them."""

import os
from datetime import tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..._errors import InputError
from ..._model.times import from_clock


def read_typed(kind: str, path: str, files: list[str], zone: tzinfo) -> pa.Table:
    from pyarrow import dataset

    base = {"partitioning": "hive", "partition_base_dir": path} if os.path.isdir(path) else {}
    # Nanoseconds cannot hold the years before 1677, which Spark's own timestamps may have.
    parquet = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")
    try:
        table = dataset.dataset(
            files, format=parquet if kind == "parquet" else kind, **base
        ).to_table()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path}: {str(error).splitlines()[0]}") from None
    stored = pq.read_metadata(files[0]).schema if kind == "parquet" else []
    in_utc = {column.path for column in stored if column.physical_type == "INT96"}
    columns = [
        _as_in_spark(column, name in in_utc, kind == "orc", zone)
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, table.column_names)


def _as_in_spark(
    column: pa.ChunkedArray, in_utc: bool, on_clock: bool, zone: tzinfo
) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):  # pandas notes its categoricals, and Spark does not.
        column = column.cast(column.type.value_type)
    if not pa.types.is_timestamp(column.type):
        return column
    has_zone = column.type.tz or in_utc
    micros = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
    if on_clock and not has_zone:
        from tzlocal import get_localzone

        # Spark reads ORC's times on the machine's clock, and not on the session's.
        moments = from_clock(np.asarray(micros.fill_null(0)), get_localzone())
        micros = pa.chunked_array([pa.array(moments, mask=np.asarray(micros.is_null()))])
    return micros.cast(pa.timestamp("us", zone if has_zone or on_clock else None))
