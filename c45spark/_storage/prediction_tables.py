"""A catalog table of predictions, which a property shows to be ours.

Iceberg and Delta replace a table in one commit. Elsewhere, Spark's own overwrite drops a table
before it writes. So there the new rows first become a draft table, which takes the name once it
is whole.
"""

import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import dropwhile
from typing import TYPE_CHECKING
from urllib.parse import unquote

from .._errors import InputError
from .._session import quote
from .ownership import delete_ours
from .spark_files import files_at
from .spark_writes import run_write

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriterV2, SparkSession

_PROPERTY, _VALUE = "c45spark.content", "predictions"
_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
_WORK_FILE = re.compile("_temporary/")
_WITH_COMMITS = ("iceberg", "delta")
_DRAFT = "_c45spark_[0-9a-f]{12}"  # How a draft's name ends.


class PredictionTable:
    def __init__(self, spark: "SparkSession", name: str, partitions: list[str]) -> None:
        self._spark, self._name, self._partitions = spark, name, partitions

    def exists(self) -> bool:
        """Whether the table holds an earlier prediction. Any other table is refused."""
        if not self._spark.catalog.tableExists(self._name):
            return False
        if not self._is_ours(self._name):
            raise InputError(
                f"The table {self._name} is not a prediction from c45spark, so it is never "
                f"replaced: it lacks the property {_PROPERTY}. Name another table."
            )
        columns = self._spark.catalog.listColumns(self._name)
        earlier = [column.name.lower() for column in columns if column.isPartition]
        if earlier != [name.lower() for name in self._partitions]:
            raise InputError(
                f"The table {self._name} is partitioned by {','.join(earlier) or 'nothing'}. Give "
                "the same --partition-by, or name another table."
            )
        return True

    def replace(self, rows: "DataFrame", source: str, options: Mapping[str, str]) -> None:
        """At every moment, the earlier rows or the new are whole, in the table or a draft."""
        abandoned = self._drafts()
        if not self.exists():
            self._create(rows, self._name, source, options)
        elif self._partitions:
            self._replace_partitions(rows)
        elif (provider := self._provider(self._name)) in _WITH_COMMITS:
            # With any other provider, these catalogs too may drop the table first.
            writer = self._writer(rows, self._name, provider, options)
            if provider == "iceberg":
                writer = writer.tableProperty("write.format.default", source)
            run_write(self._spark, writer.replace)
        else:
            self._replace_by_draft(rows, source, options)
        for other in abandoned:
            self._drop(other)

    def _create(
        self, rows: "DataFrame", name: str, source: str, options: Mapping[str, str]
    ) -> None:
        folder = self._empty_location(name)
        try:
            run_write(self._spark, self._writer(rows, name, source, options).create)
        except BaseException:
            # Killed tasks leave work files, over which Spark would never create the table.
            if folder and not self._spark.catalog.tableExists(name):
                delete_ours(files_at(folder, self._spark), folder, _WORK_FILE.match)
            raise

    def _empty_location(self, name: str) -> str | None:
        """The folder that Spark's own catalog gives a new table, if nothing is there yet."""
        *namespace, own = _parts_of(name)
        catalog = self._spark.catalog
        with suppress(Exception):  # Other catalogs need not have databases, or let a user ask.
            database = catalog.getDatabase(".".join(namespace) or quote(catalog.currentDatabase()))
            if database.catalog == "spark_catalog":
                folder = f"{unquote(database.locationUri)}/{own.strip('`').lower()}"
                return None if files_at(folder, self._spark).names(folder) else folder
        return None

    def _writer(
        self, rows: "DataFrame", name: str, source: str, options: Mapping[str, str]
    ) -> "DataFrameWriterV2":
        writer = rows.writeTo(name).using(source).options(**options)
        if self._partitions:
            writer = writer.partitionedBy(*(rows[quote(each)] for each in self._partitions))
        return writer.tableProperty(_PROPERTY, _VALUE)

    def _replace_partitions(self, rows: "DataFrame") -> None:
        """Spark writes the rows aside, and then moves each partition into its place."""
        columns, settings = self._spark.table(self._name).dtypes, self._spark.conf
        if different := sorted(set(columns) ^ set(rows.dtypes)):
            raise InputError(
                f"The table {self._name} and these predictions differ in the column "
                f"{different[0][0]!r}. Write the same columns, or name another table."
            )
        # A writer's own option of this name does not reach an insert.
        before = str(settings.get(_OVERWRITE_MODE))
        settings.set(_OVERWRITE_MODE, "dynamic")
        try:
            in_order = rows.select(*(quote(name) for name, _ in columns))
            run_write(self._spark, partial(in_order.write.insertInto, self._name, overwrite=True))
        finally:
            settings.set(_OVERWRITE_MODE, before)

    def _replace_by_draft(self, rows: "DataFrame", source: str, options: Mapping[str, str]) -> None:
        draft = self._new_draft()
        try:
            self._create(rows, draft, source, options)
            self.exists()  # A foreign table may have taken the name in the meantime.
        except BaseException:
            self._drop(draft)
            raise
        run_write(self._spark, partial(self._publish, draft), cancel=False)

    def _publish(self, draft: str) -> None:
        """The earlier table steps aside, and is dropped only when the draft has its name."""
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        earlier = self._new_draft()
        try:
            self._rename(self._name, earlier)
        except (PySparkException, Py4JJavaError):  # Some catalogs, such as AWS Glue, cannot rename.
            self._copy_in(draft)
            return
        try:
            self._rename(draft, self._name)
        except Exception:
            self._rename(earlier, self._name)
            self._drop(draft)
            raise
        self._drop(earlier)

    def _copy_in(self, draft: str) -> None:
        """If this fails, the draft stays, since it may then have the only whole rows."""
        rows, earlier = self._spark.table(draft), self._spark.table(self._name)
        if rows.dtypes != earlier.dtypes or self._provider(draft) != self._provider(self._name):
            self._drop(draft)
            raise InputError(
                f"The table {self._name} has other columns or another format, and its catalog "
                "refuses to rename it, so it cannot be replaced safely. Drop it, or name another "
                "table."
            )
        rows.write.insertInto(self._name, overwrite=True)
        self._drop(draft)

    def _rename(self, name: str, new_name: str) -> None:
        # With no namespace, since some catalogs take their own name for a part of that.
        self._spark.sql(f"ALTER TABLE {name} RENAME TO {_parts_of(new_name)[-1]}")

    def _drop(self, draft: str) -> None:
        self._spark.sql(f"DROP TABLE IF EXISTS {draft}")

    def _provider(self, name: str) -> str:
        return details_of(self._spark, name).get("Provider", "").lower()

    def _new_draft(self) -> str:
        return self._with_ending(f"_c45spark_{uuid.uuid4().hex[:12]}")

    def _is_ours(self, name: str) -> bool:
        properties = self._spark.sql(f"SHOW TBLPROPERTIES {name}").collect()
        return (_PROPERTY, _VALUE) in map(tuple, properties)

    def _drafts(self) -> list[str]:
        """Those that killed runs have left."""
        *namespace, own = _parts_of(self._name)
        scope = f" IN {'.'.join(namespace)}" if namespace else ""
        tables = self._spark.sql(f"SHOW TABLES{scope} LIKE '*_c45spark_*'").collect()
        pattern = f"(?i){re.escape(own.strip('`'))}({_DRAFT})"
        matches = (re.fullmatch(pattern, table.tableName) for table in tables)
        names = [self._with_ending(match[1]) for match in matches if match]
        return list(filter(self._is_ours, names))

    def _with_ending(self, ending: str) -> str:
        is_quoted = self._name.endswith("`")
        return f"{self._name[:-1]}{ending}`" if is_quoted else self._name + ending


def _parts_of(name: str) -> list[str]:
    return re.findall(r"`(?:[^`]|``)*`|[^.]+", name)


if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def details_of(spark: "SparkSession", table: str) -> dict[str, str]:
    """Such as its Provider and Location, if it has them."""
    rows = spark.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()
    after_columns = dropwhile(lambda row: row[0] != "# Detailed Table Information", rows)
    return {row[0]: row[1] for row in after_columns}


def is_read_by(spark: "SparkSession", table: str, source: str) -> bool:
    """Whether `source` is that table under any of its names, or a view of it."""
    return _names_in_plan(spark, table)[0] in _names_in_plan(spark, source)


def _names_in_plan(spark: "SparkSession", table: str) -> list[str]:
    """In full, with the table's own first."""
    plan = spark.sql(f"EXPLAIN EXTENDED TABLE {table}").collect()[0][0]
    return re.findall(r"SubqueryAlias (.+)", plan)
