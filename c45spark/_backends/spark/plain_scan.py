"""Whether a DataFrame is provably some columns of whole Parquet files.

The list of a frame's files does not show a filter, a join, deleted rows or a mask. Its physical
plan does, so only a plan that is known part by part counts.
"""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from ..._session import is_case_sensitive, is_connect, quote, setting
from .file_systems import NeedsJvm, file_system_of
from .parquet_files import ParquetFile, ParquetScan
from .plans import class_of, leaves_of, listed

_SOURCES = "org.apache.spark.sql.execution.datasources"
_PARQUET = f"{_SOURCES}.parquet.ParquetFileFormat"
_FOLDERS = (f"{_SOURCES}.InMemoryFileIndex", f"{_SOURCES}.CatalogFileIndex")
_TYPES = (
    T.NumericType | T.BooleanType | T.StringType | T.DateType | T.TimestampType | T.TimestampNTZType
)
_CHANGING_SETTINGS = ("fieldId.read.enabled", "int96TimestampConversion")
_CALENDAR_SETTINGS = ("datetimeRebaseMode", "int96RebaseMode")
_SKIPPING = ("ignoreCorruptFiles", "ignoreMissingFiles")
_MOST_COLUMNS = 500  # Past this, PyArrow's cost for each column of a block exceeds the JVM's.


def plain_scan(table: DataFrame, names: list[str]) -> ParquetScan:
    """Of those columns. Raises NeedsJvm, with the reason, for any other table."""
    if is_connect(table.sparkSession):
        raise NeedsJvm("Spark Connect does not show its plans")
    if len(names) > _MOST_COLUMNS:
        raise NeedsJvm(f"there are over {_MOST_COLUMNS} columns")
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        if not all(map(_is_parquet, leaves_of(table._jdf.queryExecution().analyzed()))):
            raise NeedsJvm("the table is not plain Parquet")
        return _scan_of(table.select(*map(quote, names)), names)
    except (Py4JError, PySparkException):
        raise NeedsJvm("its plan is of an unknown kind") from None


def _is_parquet(leaf: Any) -> bool:
    if leaf.nodeName() != "LogicalRelation" or "location" not in dir(leaf.relation()):
        return False
    relation = leaf.relation()
    return class_of(relation.fileFormat()) == _PARQUET and class_of(relation.location()) in _FOLDERS


def _scan_of(columns: DataFrame, names: list[str]) -> ParquetScan:
    spark: Any = columns.sparkSession
    plan, sources = _below_names(columns._jdf.queryExecution().sparkPlan())
    if not class_of(plan).endswith(".FileSourceScanExec"):
        raise NeedsJvm(f"Spark does more than read the files: its plan has {plan.nodeName()}")
    relation = plan.relation()
    if plan.output().size() != plan.requiredSchema().size() + relation.partitionSchema().size():
        raise NeedsJvm("Spark adds columns of its own")
    if any(setting(spark, f"spark.sql.parquet.{key}") == "true" for key in _CHANGING_SETTINGS):
        raise NeedsJvm("Spark is set to read Parquet in a way of its own")
    if any(_option(spark, relation.options(), key, "files.{}") == "TRUE" for key in _SKIPPING):
        raise NeedsJvm("Spark is set to skip files")
    name_key = str if is_case_sensitive(spark) else str.lower
    types = dict(zip(names, map(_arrow_type, columns.schema), strict=True))
    files = list(_files(plan, name_key))
    if not files:
        raise NeedsJvm("there are no files")
    settings = spark._jsparkSession.sessionState().newHadoopConfWithOptions(relation.options())
    return ParquetScan(
        sources=dict(zip(names, map(name_key, sources), strict=True)),
        types=types,
        files=files,
        file_system=file_system_of([file.uri for file in files], settings),
        name_key=name_key,
        calendars={
            _option(spark, relation.options(), key, "parquet.{}InRead")
            for key in _CALENDAR_SETTINGS
        },
    )


def _below_names(plan: Any) -> tuple[Any, list[str]]:
    """The plan below any choice and renaming of columns, and their names there."""
    if plan.nodeName() != "Project":
        return plan, [column.name() for column in listed(plan.output())]
    chosen = listed(plan.projectList())
    sources = [each.child() if each.nodeName() == "Alias" else each for each in chosen]
    if any(each.nodeName() != "AttributeReference" for each in sources):
        raise NeedsJvm("Spark computes a column")
    return plan.child(), [each.name() for each in sources]


def _arrow_type(field: T.StructField) -> pa.DataType:
    is_plain = isinstance(field.dataType, _TYPES) and "collate" not in field.dataType.simpleString()
    if not is_plain or "EXISTS_DEFAULT" in field.metadata:
        raise NeedsJvm(f"only Spark knows how to read {field.name!r}")
    if field.dataType == T.TimestampType():  # Spark's versions differ in how they take the zone.
        return pa.timestamp("us", "UTC")
    return to_arrow_type(field.dataType)


def _option(spark: Any, options: Any, key: str, as_setting: str) -> str:
    """The reader's own, or else the session's, in upper case."""
    own = options.get(key)
    found = own.get() if own.isDefined() else spark.conf.get(f"spark.sql.{as_setting.format(key)}")
    return str(found).upper()


def _files(plan: Any, name_key: Callable[[str], str]) -> Iterator[ParquetFile]:
    """Those that are left by the filters on folders."""
    relation = plan.relation()
    folder_columns = list(relation.partitionSchema().fields())
    for folder in listed(
        relation.location().listFiles(plan.partitionFilters(), plan.dataFilters())
    ):
        values = {
            name_key(column.name()): _plain(folder.values().get(place, column.dataType()))
            for place, column in enumerate(folder_columns)
        }
        for file in listed(folder.files()):
            if size := file.getLen():
                seconds = file.getModificationTime() // 1000
                yield ParquetFile(file.getPath().toString(), size, seconds, values)


def _plain(value: Any) -> Any:
    """Numbers, days and microseconds come as Python's own. Text and decimals come as text."""
    return value.toString() if hasattr(value, "toString") else value
