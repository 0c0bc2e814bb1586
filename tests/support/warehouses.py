"""Engines that score an Arrow table with a model's SQL, and give the result as a DataFrame."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import sqlglot
from sqlglot import exp

from .processes import PROGRAMS, free_ports

# By the start of Arrow's name for it, each type in BigQuery and in Trino.
_TYPES = {
    r"(large_)?string": ("STRING", "VARCHAR"),
    "bool": ("BOOL", "BOOLEAN"),
    "u?int": ("INT64", "BIGINT"),
    "float": ("FLOAT64", "REAL"),
    "double": ("FLOAT64", "DOUBLE"),
    "decimal": ("BIGNUMERIC", "DECIMAL(38, {0.scale})"),
    "date": ("DATE", "DATE"),
    "timestamp.*tz": ("TIMESTAMP", "TIMESTAMP(9) WITH TIME ZONE"),
    r"timestamp\[s": ("DATETIME", "TIMESTAMP(0)"),
    "timestamp": ("DATETIME", "TIMESTAMP(9)"),
    "time": ("TIME", "TIME(6)"),
    "duration": ("INTERVAL", "INTERVAL DAY TO SECOND"),
}


def _types(kind):
    found = next(types for start, types in _TYPES.items() if re.match(start, str(kind)))
    return [each.format(kind) for each in found]


def _rows(table, literal):
    columns = ([literal(cell, each.type) for cell in each.to_pylist()] for each in table.columns)
    return list(zip(*columns, strict=True))


class BigQuery:
    """Google's reference evaluator of the language, without the service around it."""

    def __init__(self, process):
        self._process = process

    def score(self, model, table):
        names = (re.sub(r"[^\w&'<> ]", "_", name) for name in table.column_names)
        fields = (
            f"`{name}` {_types(each.type)[0]}"
            for name, each in zip(names, table.columns, strict=True)
        )
        rows = ", ".join(f"STRUCT({', '.join(row)})" for row in _rows(table, self._literal))
        return self.score_query(
            model, f"SELECT * FROM UNNEST(ARRAY<STRUCT<{', '.join(fields)}>>[{rows}])"
        )

    def score_query(self, model, rows):
        query = model.toSQL("project-id.dataset.rows", "bigquery")
        self._process.stdin.write(
            f"WITH `project-id.dataset.rows` AS ({rows}) "
            f"SELECT TO_JSON_STRING(ARRAY(SELECT AS STRUCT * FROM ({query})))\0"
        )
        self._process.stdin.flush()
        answer = self._process.stdout.readline()
        assert answer.startswith("["), answer[:500]
        found = json.loads(answer, object_pairs_hook=list)
        cells = [[cell for _, cell in row] for row in found]
        return pd.DataFrame(cells, columns=[name for name, _ in found[0]])

    def _literal(self, cell, kind):
        if cell is None:
            return f"CAST(NULL AS {_types(kind)[0]})"
        if pa.types.is_duration(kind):
            return f"INTERVAL {cell // pd.Timedelta(1, 'us')} MICROSECOND"
        if isinstance(cell, pd.Timestamp):
            cell = cell.to_pydatetime(warn=False)
        return f"CAST({json.dumps(str(cell), ensure_ascii=False)} AS {_types(kind)[0]})"


@contextmanager
def bigquery(jars):
    command = ["java", "-cp", jars, PROGRAMS / "GoogleSql.java"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, encoding="utf-8") as process:
        yield BigQuery(process)


class Trino:
    def __init__(self, cursor):
        self._cursor = cursor

    def score(self, model, table):
        """The rows go as one text, since it takes long to plan many constants."""
        columns = []
        for place, (name, kind) in enumerate(
            zip(table.column_names, table.schema.types, strict=True), 1
        ):
            value = f"CAST(cells[{place}] AS {_types(kind)[1]})"
            if pa.types.is_duration(kind):
                value = f"INTERVAL '0.001' SECOND * CAST(cells[{place}] AS BIGINT)"
            columns.append('{} AS "{}"'.format(value, name.replace('"', '""')))
        cells = json.dumps(_rows(table, self._text)).replace("'", "''")
        arrays = f"CAST(JSON '{cells}' AS ARRAY(ARRAY(VARCHAR)))"
        rows = f"SELECT {', '.join(columns)} FROM UNNEST({arrays}) AS t (cells)"
        query = model.toSQL("my rows", "trino")
        if any(map(pa.types.is_duration, table.schema.types)):  # Its tables cannot hold them.
            return self.run(f'WITH "my rows" AS ({rows}) {query}')
        self.run('DROP TABLE IF EXISTS "my rows"')
        self.run(f'CREATE TABLE "my rows" AS {rows}')
        return self.run(query)

    def run(self, query):
        rows = self._cursor.execute(query).fetchall()
        return pd.DataFrame(rows, columns=[each.name for each in self._cursor.description or ()])

    def _text(self, cell, kind):
        if cell is None:
            return None
        if pa.types.is_duration(kind):
            return str(cell // pd.Timedelta(1, "ms"))
        if pa.types.is_floating(kind):
            return str(cell).replace("inf", "Infinity").replace("nan", "NaN")
        return str(cell)


@contextmanager
def trino(home, folder):
    """A server of our own, with Trino's default limits."""
    from trino.dbapi import connect

    home, [port] = Path(home), free_ports(1)
    server, log = home / "opt" / "trino-server", folder / "log"
    settings = {
        "node.environment": "test",
        "node.internal-address": "127.0.0.1",
        "node.bind-ip": "127.0.0.1",
        "http-server.http.port": port,
        "discovery.uri": f"http://127.0.0.1:{port}",
    }
    for each in ("etc/catalog", "plugin"):
        (folder / each).mkdir(parents=True)
    (folder / "plugin/memory").symlink_to(server / "plugin/memory")
    (folder / "etc/catalog/memory.properties").write_text("connector.name=memory")
    (folder / "config").write_text("\n".join(f"{key}={value}" for key, value in settings.items()))
    options = ["-Xmx3G", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=512M"]
    command = [home / "bin/java", *options, "-Djdk.attach.allowAttachSelf=true", "-Dconfig=config"]
    command += ["-cp", server / "lib/*", "io.trino.server.TrinoServer"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 300
            while "SERVER STARTED" not in log.read_text():
                assert process.poll() is None, log.read_text()[-4000:]
                assert time.monotonic() < deadline, log.read_text()[-4000:]
                time.sleep(0.2)
            place = {"catalog": "memory", "schema": "default"}
            with connect("127.0.0.1", port, user="tester", **place) as connection:
                yield Trino(connection.cursor(legacy_primitive_types=True))
        finally:
            process.kill()


class Snowflake:
    """Not Snowflake itself: SQLGlot reads its query, and writes it again for DuckDB."""

    def score(self, model, table):
        query = sqlglot.parse_one(model.toSQL("my rows", "snowflake"), "snowflake")
        for collated in list(query.find_all(exp.Collate)):
            collated.replace(exp.Collate(this=collated.this, expression=exp.var('"C"')))
        # Snowflake's timestamps have nanoseconds.
        text = re.sub(r"(\.\d{9}[-+:\d]*' AS TIMESTAMP(TZ)?)\)", r"\1_NS)", query.sql("duckdb"))
        with duckdb.connect() as database:
            columns = list(map(self._with_own_type, table.columns))
            database.register("my rows", pa.table(columns, table.column_names))
            return database.sql(text).df()

    def _with_own_type(self, cells):
        if not pa.types.is_duration(cells.type):
            return cells
        micros = cells.cast(pa.duration("us")).cast(pa.int64()).to_pylist()
        return pa.array([None if (each or 0) < 0 else each for each in micros], pa.time64("us"))
