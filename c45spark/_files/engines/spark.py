"""Reading files with Spark."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from datetime import tzinfo
from functools import cached_property, reduce
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StringType, StructField, StructType, TimestampType

from ..._backends.interface import Content, Message, Partitions
from ..._backends.spark.cluster import Cluster
from ..._backends.spark.shipping import shipped
from ..._backends.spark.stages import Stage
from ..._errors import InputError, one_line
from ..._schema.times import zone_named
from ..._session import is_connect, quote, setting, time_zone
from ..faults import BadLine, check_density, could_be_too_sparse, no_such_path, not_json_lines
from ..folders import split_folders
from .interface import (
    BLANKS,
    FILE,
    RAGGED,
    Batches,
    Engine,
    Source,
    python_encoding,
    without_blanks,
)
from .local_formats import orc_times_with_no_zone

_BATCH_CELLS = 2_000_000
_TAIL_BYTES = 4 << 20
_CHARSETS = "spark.sql.legacy.javaCharsets"  # Without it, Spark 4 refuses GBK.
_ODD_QUOTES = """(octet_length(value) - octet_length(replace(value, '"', ''))) % 2 = 1"""
_CSV: dict[str, Any] = {
    "header": False,
    "inferSchema": False,
    "columnPruning": False,
    "mode": "PERMISSIVE",
    "ignoreLeadingWhiteSpace": True,
    "ignoreTrailingWhiteSpace": True,
    "columnNameOfCorruptRecord": RAGGED,
}
# Of Spark's readers, only that of CSV decodes. These make it give whole lines.
_LINES: dict[str, Any] = {
    "sep": "\x1f",
    "delimiter": "\x1f",
    "quote": "\0",
    "escape": "\0",
    "header": False,
}


class SparkEngine(Engine):
    """`resources` gets all that must be freed or undone when the command ends.

    `uri` gives a path in full, as the command's other readers and writers take it.
    """

    def __init__(
        self,
        spark: SparkSession,
        resources: ExitStack,
        scratch: str | None,
        uri: Callable[[str], str],
    ) -> None:
        self._spark, self._resources, self._scratch, self._uri = spark, resources, scratch, uri
        self._listed: dict[str, list[str]] = {}

    @cached_property
    def zone(self) -> tzinfo:
        return zone_named(time_zone(self._spark))

    def files(self, path: str) -> list[str]:
        if path not in self._listed:
            reader = self._spark.read.format("binaryFile").option("recursiveFileLookup", True)
            try:
                self._listed[path] = sorted(_paths_with_content(reader.load(self._uri(path))))
            except AnalysisException as error:
                if "PATH_NOT_FOUND" in str(error):
                    raise no_such_path(path) from None
                raise
        return self._listed[path]

    def content(self, file: str) -> bytes:
        return bytes(
            self._spark.read.format("binaryFile").load(_literal(file)).collect()[0].content
        )

    def head(self, source: Source, lines: int) -> str:
        reader = self._reader(source).options(**_LINES, multiLine=True, lineSep="\n")
        rows = reader.schema("line string").csv(_literal(source.files[0])).head(lines)
        return "".join(f"{row.line or ''}\n" for row in rows)

    def lines(self, source: Source) -> Batches:
        whole: dict[str, Any] = (
            {"multiLine": True, "lineSep": "\n"} if _is_wide_encoding(source) else {}
        )
        reader = self._reader(source).options(**_LINES | whole).schema("line string")
        return self._batches(_with_file(reader.csv(list(map(_literal, source.files))), source))

    def find(self, source: Source, bad: BadLine) -> tuple[str, int] | None:
        """Spark does not decode these lines, so bytes are compared."""
        encoding, blanks = python_encoding(source.encoding), BLANKS
        if _is_wide_encoding(source):  # Without their NUL bytes, plain letters are ASCII.
            encoding, blanks = "ascii", BLANKS + "\0"
        wanted = F.lit(without_blanks(bad.text).encode(encoding, "replace"))
        line = reduce(F.replace, map(F.lit, blanks), F.col("value"))
        is_found = F.contains(F.concat(F.lit("\n"), line, F.lit("\n")).cast("binary"), wanted)
        ending = {"lineSep": "\n"} if _is_wide_encoding(source) else {}
        lines = self._spark.read.options(**ending).text(list(map(_literal, source.files)))
        numbered = lines.select(
            F.col("_metadata.file_path").alias("file"),
            F.col("_metadata.file_block_start").alias("block"),
            F.monotonically_increasing_id().alias("id"),
            is_found.alias("is_found"),
        )
        place = F.min(F.when(F.col("is_found"), F.col("id"))) - F.min("id") + 1
        blocks = numbered.groupBy("file", "block").agg(F.count("*"), place).collect()
        lines_before = Counter[str]()
        for file, _, count, number in sorted(blocks):
            if number:
                return unquote(file), lines_before[file] + number
            lines_before[file] += count
        return None

    def delimited(self, source: Source, delimiter: str, width: int) -> Batches:
        names = [*(f"c{index}" for index in range(width)), RAGGED]
        (unsplit, empty_rows), parts = self._scan_lines(source, delimiter, width), []
        for is_whole in (False, True):
            if files := [file for file in source.files if (file in unsplit) == is_whole]:
                reader = self._reader(
                    source, escape='"', **self._ending(source) if is_whole else {}
                )
                reader.options(**_CSV, sep=delimiter, multiLine=is_whole)
                reader.schema(", ".join(f"{name} string" for name in names))
                parts.append(_with_file(reader.csv(list(map(_literal, files))), source))
        batches = self._batches(reduce(lambda one, other: one.union(other), parts))
        return batches._replace(empty_rows=empty_rows)

    def json(self, source: Source, is_one_array: bool) -> tuple[Batches, pa.Schema]:
        reader = self._reader(source, **{"lineSep": "\n"} if source.encoding else {})
        reader.options(mode="FAILFAST", recursiveFileLookup=True)
        if is_one_array:
            reader.option("multiLine", True)
        try:
            table = reader.json(self._uri(source.path))
        except Exception as error:
            if "malformed" not in str(error).lower():
                raise
            raise not_json_lines(source.path) from None  # Spark's own message quotes the row.
        if could_be_too_sparse(len(table.columns)):
            self._check_json_density(source, len(table.columns))
        names = [f"c{index}" for index in range(len(table.columns))]
        if source.names_files:
            names.append(FILE)
        by_position = _with_file(table, source).toDF(*names)
        return self._batches(by_position), to_arrow_schema(table.schema)

    def of_batch(self, batch: pa.RecordBatch) -> Batches:
        rows = list(zip(*(column.to_pylist() for column in batch.columns), strict=True))
        return self._batches(self._spark.createDataFrame(rows, from_arrow_schema(batch.schema)))

    def keep(self, partitions: Partitions[Content]) -> Partitions[Content]:
        try:
            return partitions.keep()
        except InputError:  # Where Spark refuses to cache, the files are parsed again.
            return partitions

    def table(self, partitions: Partitions[list[pa.Array]], schema: pa.Schema) -> DataFrame:
        assert isinstance(partitions, Stage)
        task = partitions.task
        by_position = pa.schema(field.with_name(f"c{index}") for index, field in enumerate(schema))

        def to_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for _, columns in task(batches):
                yield pa.record_batch(columns, schema=by_position)

        types = from_arrow_schema(by_position, prefer_timestamp_ntz=True)
        function: Callable[..., Any] = shipped(to_rows, self._spark)
        return partitions.frame.mapInArrow(function, types).toDF(*schema.names)

    def marked(self, table: DataFrame, names: list[str], mark: str) -> DataFrame:
        chosen = set(names)
        if not chosen:
            return table
        columns = (
            F.col(quote(field.name)).alias(field.name, metadata={**field.metadata, mark: ""})
            if field.name in chosen
            else F.col(quote(field.name))
            for field in table.schema
        )
        return table.select(*columns)

    def heed_case(self) -> None:
        self._turn_on("spark.sql.caseSensitive")

    def columnar(self, kind: str, source: Source) -> DataFrame:
        """Spark finds the folders' columns itself, so that --where still skips whole folders."""
        options: dict[str, Any] = {"mergeSchema": True}
        above, values = split_folders(source.files[0])
        if source.folders:
            options |= {"basePath": above, "timeZone": str(source.zone)}
        elif "basepath" not in map(str.lower, source.options):
            options["recursiveFileLookup"] = True
        reader = self._spark.read.format(kind).options(**options).options(**source.options)
        table = reader.load(self._uri(source.path))
        stored = [field for field in table.schema if not (source.folders and field.name in values)]
        with_no_zone = self._times_with_no_zone(source, stored) if kind == "orc" else set()
        if not (source.folders or with_no_zone):
            return table
        # As text they are what the file says. As timestamps they would be on the machine's clock.
        stored = [
            StructField(field.name, StringType()) if field.name in with_no_zone else field
            for field in stored
        ]
        types = StructType([*stored, *from_arrow_schema(source.folders)])
        table = reader.schema(types).load(self._uri(source.path)).select(*map(quote, types.names))
        return table.withColumns(
            {name: F.col(quote(name)).cast("timestamp_ntz") for name in with_no_zone}
        )

    def other(self, kind: str, path: str | None, options: Mapping[str, Any]) -> DataFrame:
        if path and kind == "libsvm":  # Another source may take a name that is no path.
            path = self._uri(path)
        return self._spark.read.format(kind).options(**options).load(path)

    def where(self, table: DataFrame, condition: str) -> DataFrame:
        try:
            table = table.where(condition)
            _ = table.schema  # Spark Connect checks a query only now.
        except Exception as error:
            raise InputError(f"--where is not a valid condition: {one_line(error)}") from None
        return table

    def _times_with_no_zone(self, source: Source, fields: list[StructField]) -> set[str]:
        """Spark gives all ORC's times one type, so the first file that has each is asked."""
        from pyarrow.orc import ORCFile

        unknown = {field.name for field in fields if field.dataType == TimestampType()}
        found = set[str]()
        for file in source.files:
            if unknown and (tail := self._tail(file)):
                stored = ORCFile(pa.BufferReader(tail))
                found |= unknown & orc_times_with_no_zone(stored)
                unknown -= set(stored.schema.names)
        return found

    def _tail(self, file: str) -> bytes:
        """Enough of a file's end to hold its footer."""
        spark: Any = self._spark
        if is_connect(spark):  # It cannot seek, so a task reads the whole file.
            end = F.expr(f"substring(content, greatest(1, int(length) - {_TAIL_BYTES}))")
            rows = spark.read.format("binaryFile").load(_literal(file)).select(end).collect()
            return b"".join(row[0] for row in rows)
        path = spark._jvm.org.apache.hadoop.fs.Path(file)
        system = path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        with closing(system.open(path)) as stream:
            stream.seek(max(0, system.getFileStatus(path).getLen() - _TAIL_BYTES))
            return bytes(spark._jvm.org.apache.commons.io.IOUtils.toByteArray(stream))

    def _check_json_density(self, source: Source, columns: int) -> None:
        lines = self._spark.read.text(list(map(_literal, source.files))).where("trim(value) != ''")
        keys = f"coalesce(array_size(json_object_keys(value)), {columns})"
        [(rows, values)] = lines.selectExpr("count(*)", f"sum({keys})").collect()
        check_density(source.path, rows, columns, values)

    def _scan_lines(self, source: Source, delimiter: str, width: int) -> tuple[set[str], int]:
        """The files that one task must read whole, and the rows that Spark drops from the others.

        The first have a line that leaves a quote open. The second are only white space.
        """
        options = {key.lower(): str(value).lower() for key, value in source.options.items()}
        is_unusual = options.keys() & {"quote", "escape"} or options.get("multiline") == "true"
        if is_unusual or _is_wide_encoding(source):
            return set(source.files), 0
        lines = self._spark.read.text(list(map(_literal, source.files)))
        is_blank = F.btrim("value", F.lit(" \t")) == ""
        is_row = F.lit(width == 1) | (F.lit(delimiter == "\t") & F.col("value").contains("\t"))
        is_open = F.expr(_ODD_QUOTES)
        odd = lines.where(is_open | (is_row & is_blank))
        by_file = odd.select(F.col("_metadata.file_path").alias("file"), is_open.alias("is_open"))
        found = by_file.groupBy("file").agg(F.max("is_open"), F.count("*")).collect()
        paths = {_without_scheme(unquote(file)) for file, is_whole, _ in found if is_whole}
        unsplit = {file for file in source.files if _without_scheme(file) in paths}
        return unsplit, sum(count for _, is_whole, count in found if not is_whole)

    def _ending(self, source: Source) -> dict[str, str]:
        """Spark would go by the first line's ending, though an appended part may have another."""
        head = self.head(source, 20)
        return {"lineSep": "\r" if head.count("\r") > head.count("\n") + 1 else "\n"}

    def _reader(self, source: Source, **defaults: Any) -> DataFrameReader:
        reader = self._spark.read.options(**defaults).options(**source.options)
        if source.encoding:
            self._turn_on(_CHARSETS)
            name = python_encoding(source.encoding)
            reader.option("encoding", re.sub("-(?=[lb]e)|(?<=mac)-", "", name))
        return reader

    def _turn_on(self, key: str) -> None:
        """Until the command ends. Where that is refused, Spark names any file that needed it."""
        conf, before = self._spark.conf, setting(self._spark, key)
        with suppress(PySparkException):
            conf.set(key, "true")
            self._resources.callback(lambda: conf.set(key, before) if before else conf.unset(key))

    def _batches(self, frame: DataFrame) -> Batches:
        cluster = Cluster(self._spark, self._resources, self._scratch)
        return Batches(self, Stage(cluster, frame, _in_large_batches))


def _paths_with_content(files: DataFrame) -> list[str]:
    """Lengths cost a job with a task for each large file, and Spark skips a table's empty parts."""
    paths = list(map(unquote, files.inputFiles()))
    if len(paths) > 1 and all(path.endswith((".parquet", ".orc")) for path in paths):
        return paths
    return [row[0] for row in files.where("length > 0").select("path").collect()]


def _with_file(frame: DataFrame, source: Source) -> DataFrame:
    if not source.names_files:
        return frame
    hidden = "_metadata"
    while hidden in map(str.lower, frame.columns):  # Spark then renames its own in this way.
        hidden = f"_{hidden}"
    path = F.col(f"{hidden}.file_path")
    escaped = F.replace(path, F.lit("+"), F.lit("%2B"))  # In a path, + is no space.
    return frame.select("*", F.url_decode(escaped).alias(FILE))


def _in_large_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Message[pa.RecordBatch]]:
    """Each batch costs some calls for each column, and Spark's have only 10,000 rows."""
    waiting: list[pa.RecordBatch] = []

    def joined() -> Iterator[Message[pa.RecordBatch]]:
        table = pa.Table.from_batches(waiting).combine_chunks()
        waiting.clear()
        return (Message(0, batch) for batch in table.to_batches())

    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) * max(batch.num_columns, 32) >= _BATCH_CELLS:
            yield from joined()
    if waiting:
        yield from joined()


def _is_wide_encoding(source: Source) -> bool:
    """In these, a line feed is not one byte, so Hadoop cannot find where lines end."""
    return python_encoding(source.encoding).startswith(("utf-16", "utf-32"))


def _literal(file: str) -> str:
    """Spark takes every path for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", file)


def _without_scheme(file: str) -> str:
    return re.sub(r"^[\w+.-]+:/+", "", file)
