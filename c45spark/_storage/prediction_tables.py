"""A catalog table of predictions, which a property shows to be ours.

Iceberg and Delta replace a table in one commit. Elsewhere, Spark's own overwrite drops a table
before it writes. So there the new rows first become a draft table, which takes the name once it
is whole.
"""

import re
import uuid
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import unquote

from .._errors import InputError
from .._session import quote, setting
from .catalog import LAKEHOUSE, parts_of, properties_of, provider_of
from .file_system import is_local
from .ownership import delete_ours
from .shared_folders import on_hosts_that_share
from .spark_files import files_at
from .spark_writes import run_write

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, DataFrameWriterV2, SparkSession
    from pyspark.sql.catalog import Database

_PROPERTY, _VALUE = "c45spark.content", "predictions"
_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
_WORK_FILE = re.compile("_temporary/")
_FILES_OF = {"iceberg": ("parquet", "orc"), "delta": ("parquet",)}
_NOT_IN_DELTA_NAMES = re.compile(r"[ ,;{}()\n\t=]")  # Unless the table maps its columns.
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

    def replace(self, rows: "DataFrame", source: str | None, options: Mapping[str, str]) -> None:
        """At every moment, the earlier rows or the new are whole, in the table or a draft.

        With no `source`, the format is the catalog's own.
        """
        abandoned = self._drafts()
        with self._on_hosts_that_share(rows) as rows:
            if not self.exists():
                self._create(rows, self._name, source, options)
            elif self._partitions:
                self._replace_partitions(rows, source)
            elif provider_of(self._spark, self._name) in LAKEHOUSE:
                self._replace_in_one_commit(rows, source, options)
            else:
                self._replace_by_draft(rows, source, options)
        for other in abandoned:
            self._drop(other)

    def _on_hosts_that_share(self, rows: "DataFrame") -> AbstractContextManager["DataFrame"]:
        database = self._database()
        if not (database and database.locationUri and is_local(database.locationUri)):
            return nullcontext(rows)
        folder = unquote(database.locationUri)
        return on_hosts_that_share(folder, rows, f"The table {self._name}, in {folder},")

    def _database(self) -> "Database | None":
        *namespace, _ = parts_of(self._name)
        catalog = self._spark.catalog
        with suppress(Exception):  # Other catalogs need not have databases, or let a user ask.
            return catalog.getDatabase(".".join(namespace) or quote(catalog.currentDatabase()))
        return None

    def _create(
        self, rows: "DataFrame", name: str, source: str | None, options: Mapping[str, str]
    ) -> None:
        database, new_folder = self._database(), None
        if database and database.catalog == "spark_catalog":
            # Given no format, Spark 3.5 would make a Hive table of text.
            source = source or setting(self._spark, "spark.sql.sources.default") or None
            folder = f"{unquote(database.locationUri)}/{parts_of(name)[-1].strip('`').lower()}"
            with suppress(OSError, InputError):
                new_folder = None if files_at(folder, self._spark).names(folder) else folder
        try:
            run_write(self._spark, self._writer(rows, name, source, options).create)
        except BaseException:
            # Killed tasks leave work files, over which Spark would never create the table.
            if new_folder and not self._spark.catalog.tableExists(name):
                delete_ours(files_at(new_folder, self._spark), new_folder, _WORK_FILE.match)
            raise

    def _writer(
        self, rows: "DataFrame", name: str, source: str | None, options: Mapping[str, str]
    ) -> "DataFrameWriterV2":
        writer = rows.writeTo(name).options(**options)
        if source:
            writer = writer.using(source)
        if self._partitions:
            writer = writer.partitionedBy(*map(_partition, self._partitions))
        if source in (None, "delta") and any(map(_NOT_IN_DELTA_NAMES.search, rows.columns)):
            writer = writer.tableProperty("delta.columnMapping.mode", "name")
        return writer.tableProperty(_PROPERTY, _VALUE)

    def _with_comments(self, rows: "DataFrame") -> "DataFrame":
        """Those that people have given the earlier table's columns."""
        fields = self._spark.table(self._name).schema
        comments = {each.name: each.metadata.get("comment") for each in fields}
        columns = [
            rows[quote(name)].alias(name, metadata={"comment": comments[name]})
            if comments.get(name)
            else rows[quote(name)]
            for name in rows.columns
        ]
        return rows.select(*columns)

    def _kept_provider(self, source: str | None) -> str:
        """The table's format, if files of the `source` can go into it."""
        provider = provider_of(self._spark, self._name)
        if source not in (None, provider, *_FILES_OF.get(provider, ())):
            raise InputError(
                f"The table {self._name} is in the format {provider}, and not {source}. Leave "
                "out --output-format, or name another table."
            )
        return provider

    def _replace_in_one_commit(
        self, rows: "DataFrame", source: str | None, options: Mapping[str, str]
    ) -> None:
        # With any other provider, these catalogs too may drop the table first.
        provider = self._kept_provider(source)
        writer = self._writer(self._with_comments(rows), self._name, provider, options)
        if provider == "iceberg" and source in _FILES_OF[provider]:
            writer = writer.tableProperty("write.format.default", source)
        run_write(self._spark, writer.replace)

    def _replace_partitions(self, rows: "DataFrame", source: str | None) -> None:
        provider, earlier = self._kept_provider(source), self._spark.table(self._name)
        if different := sorted(_stored_types(earlier, provider) ^ _stored_types(rows, provider)):
            raise InputError(
                f"The table {self._name} and these predictions differ in the column "
                f"{different[0][0]!r}. Write the same columns, or name another table."
            )
        in_order = rows.select(*map(quote, earlier.columns))
        if provider in LAKEHOUSE:
            run_write(self._spark, in_order.writeTo(self._name).overwritePartitions)
            return
        # A writer's own option of this name does not reach an insert.
        settings = self._spark.conf
        before = str(settings.get(_OVERWRITE_MODE))
        settings.set(_OVERWRITE_MODE, "dynamic")
        try:
            run_write(self._spark, partial(in_order.write.insertInto, self._name, overwrite=True))
        finally:
            settings.set(_OVERWRITE_MODE, before)

    def _replace_by_draft(
        self, rows: "DataFrame", source: str | None, options: Mapping[str, str]
    ) -> None:
        draft = self._new_draft()
        try:
            self._create(self._with_comments(rows), draft, source, options)
            self.exists()  # A foreign table may have taken the name in the meantime.
        except BaseException:
            self._drop(draft)
            raise
        run_write(self._spark, partial(self._publish, draft), cancel=False)

    def _publish(self, draft: str) -> None:
        """The earlier table steps aside, and is dropped only when the draft has its name."""
        earlier = self._new_draft()
        try:
            self._rename(self._name, earlier)
        except Exception:  # Some catalogs, such as AWS Glue, cannot rename.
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
        if rows.dtypes != earlier.dtypes or provider_of(self._spark, draft) != provider_of(
            self._spark, self._name
        ):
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
        self._spark.sql(f"ALTER TABLE {name} RENAME TO {parts_of(new_name)[-1]}")

    def _drop(self, draft: str) -> None:
        if self._spark.catalog.tableExists(draft):
            # Iceberg would keep the files. Some other catalogs refuse the word.
            purge = " PURGE" if provider_of(self._spark, draft) == "iceberg" else ""
            self._spark.sql(f"DROP TABLE IF EXISTS {draft}{purge}")

    def _new_draft(self) -> str:
        return self._with_ending(f"_c45spark_{uuid.uuid4().hex[:12]}")

    def _is_ours(self, name: str) -> bool:
        return properties_of(self._spark, name).get(_PROPERTY) == _VALUE

    def _drafts(self) -> list[str]:
        """Those that killed runs have left."""
        *namespace, own = parts_of(self._name)
        scope = f" IN {'.'.join(namespace)}" if namespace else ""
        tables = self._spark.sql(f"SHOW TABLES{scope} LIKE '*_c45spark_*'").collect()
        pattern = f"(?i){re.escape(own.strip('`'))}({_DRAFT})"
        matches = (re.fullmatch(pattern, table.tableName) for table in tables)
        names = [self._with_ending(match[1]) for match in matches if match]
        return list(filter(self._is_ours, names))

    def _with_ending(self, ending: str) -> str:
        is_quoted = self._name.endswith("`")
        return f"{self._name[:-1]}{ending}`" if is_quoted else self._name + ending


def _stored_types(rows: "DataFrame", provider: str) -> set[tuple[str, str]]:
    """Iceberg has no whole numbers that are smaller than an int."""
    if provider != "iceberg":
        return set(rows.dtypes)
    return {(name, re.sub(r"\b(tiny|small)int\b", "int", kind)) for name, kind in rows.dtypes}


def _partition(name: str) -> "Column":
    """Spark parses such a column's name a second time, and quotes it only if it has a dot."""
    from pyspark.sql import functions as F

    survives = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "." in name
    return F.col(quote(name if survives else quote(name)))
