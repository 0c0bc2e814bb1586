"""A catalog table of predictions, which a property shows to be ours.

Spark's own overwrite drops a table before it writes. So the new rows first become a draft
table, which takes the name once it is whole.
"""

import re
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._errors import InputError
from .._session import quote

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_PROPERTY, _VALUE = "c45spark.content", "predictions"
_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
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
        """At every moment, the earlier rows or the new are whole, in the table or its draft."""
        abandoned = self._drafts()
        if self._partitions and self.exists():
            self._replace_partitions(rows)
        elif self.exists():
            draft = self._with_ending(f"_c45spark_{uuid.uuid4().hex[:12]}")
            self._create(rows, draft, source, options)
            try:
                if self.exists():
                    self._spark.sql(f"DROP TABLE {self._name}")
            finally:
                self._publish(draft, source, options)
        else:
            self._create(rows, self._name, source, options)
        for other in abandoned:
            self._spark.sql(f"DROP TABLE IF EXISTS {other}")

    def _create(
        self, rows: "DataFrame", name: str, source: str, options: Mapping[str, str]
    ) -> None:
        writer = rows.writeTo(name).using(source).options(**options)
        if self._partitions:
            writer = writer.partitionedBy(*(rows[quote(each)] for each in self._partitions))
        writer.tableProperty(_PROPERTY, _VALUE).create()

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
            in_order.write.insertInto(self._name, overwrite=True)
        finally:
            settings.set(_OVERWRITE_MODE, before)

    def _publish(self, draft: str, source: str, options: Mapping[str, str]) -> None:
        from pyspark.errors import PySparkException

        if not self._spark.catalog.tableExists(self._name):
            try:
                self._spark.sql(f"ALTER TABLE {draft} RENAME TO {self._name}")
            except PySparkException:  # Some catalogs, such as AWS Glue, cannot rename.
                self._create(self._spark.table(draft), self._name, source, options)
        self._spark.sql(f"DROP TABLE IF EXISTS {draft}")

    def _is_ours(self, name: str) -> bool:
        properties = self._spark.sql(f"SHOW TBLPROPERTIES {name}").collect()
        return (_PROPERTY, _VALUE) in map(tuple, properties)

    def _drafts(self) -> list[str]:
        """Those that killed runs have left."""
        *namespace, own = re.findall(r"`(?:[^`]|``)*`|[^.]+", self._name)
        scope = f" IN {'.'.join(namespace)}" if namespace else ""
        tables = self._spark.sql(f"SHOW TABLES{scope} LIKE '*_c45spark_*'").collect()
        pattern = f"(?i){re.escape(own.strip('`'))}({_DRAFT})"
        matches = (re.fullmatch(pattern, table.tableName) for table in tables)
        names = [self._with_ending(match[1]) for match in matches if match]
        return list(filter(self._is_ours, names))

    def _with_ending(self, ending: str) -> str:
        is_quoted = self._name.endswith("`")
        return f"{self._name[:-1]}{ending}`" if is_quoted else self._name + ending
