"""Which rows no version trains on. A row keeps its side from run to run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.choosing import fields_of, is_spark
from .._backends.spark.expressions import Expressions
from .._data.fields import VECTOR, AnyTable, ColumnSpec, choose_columns, role_columns
from .._data.row_splits import ALL_ROWS, Purpose, by_column, gap_in, without_time
from .._errors import InputError
from .._schema.columns import DATE, NUMBER, TEXT, Column, Schema, Value
from .._schema.roles import COUNT, EXPOSURE, GROUP, MARK, PROPENSITY, TIME, TREATMENT, WEIGHT
from .._storage.ledger import as_of_text
from .draws import cells_of, local_copies_apart, local_draws, spark_copies_apart, spark_draw
from .feed_summary import FeedSummary
from .settings import RunSettings

SCHEME = 3


class Holdout(NamedTuple):
    """A report records all but the `codes`, which its model has."""

    columns: list[str]
    fraction: float
    keyed: bool
    scheme: int
    kinds: Mapping[str, str] = {}  # Of the columns. Another kind gives another hash.
    parts_copies: bool = False  # Whether the copies of a common row have draws of their own.
    any_spelling: bool = False  # Whether a code for gaps also matched -999.0 for -999.
    # If the latest rows are held out: the first time of those, and that of the gap before them.
    period: Sequence[float] = []
    codes: Mapping[str, tuple[Value, ...]] = {}  # By a column in lower case. They hash as gaps.

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "codes"}

    @property
    def start_text(self) -> str:
        """Of the latest rows."""
        time = self._start_time()
        return as_of_text(time) if time else f"{self.period[0]:,.15g}"

    @property
    def lies_ahead(self) -> bool:
        """Whether it is of the latest rows, and those are still to come in every time zone."""
        time = self._start_time() if self.period else None
        return time is not None and time > pd.Timestamp.now() + pd.Timedelta(days=2)

    def _start_time(self) -> datetime | None:
        """None if the time is a plain number."""
        [kind], start = self.kinds.values(), int(self.period[0])
        if kind == NUMBER:
            return None
        return pd.Timestamp(np.datetime64(start, "D" if kind == DATE else "us"))

    def as_seen_by(self, schema: Schema) -> "Holdout":
        """A row must keep its side, whether a table holds the model's codes or gaps."""
        columns = (each for each in schema.features if each.codes_of_file)
        return self._replace(codes={each.name.lower(): each.codes_of_file for each in columns})

    def why_not_found(self, table: AnyTable) -> str | None:
        """What keeps the table's rows from getting the sides that they had."""
        fields = fields_of(table)
        for name in self.columns:
            if name not in fields:
                return f"{name!r} is gone"
            kind = _kind_of(table, name)
            if not kind or kind != self.kinds.get(name, kind):
                return f"{name!r} has another type"
        return None

    def with_draws(self, table: AnyTable, name: str, spec: ColumnSpec) -> AnyTable:
        """The table with a column of that name, which is below `fraction` in a held-out row."""
        if self.period:
            return self._with_sides_by_time(table, name)
        if is_spark(table):
            return self._with_spark_draws(table, name, spec)
        draws = local_draws(table, self._hashed(table), self.scheme)
        if self.parts_copies:
            label, order = (
                local_draws(table, columns, self.scheme) for columns in _of_copies(table, spec)
            )
            draws = local_copies_apart(draws, label, order)
        return table.append_column(name, pa.array(draws, pa.float64()))

    def side(self, table: AnyTable, draw: str, held_out: bool) -> AnyTable:
        """The rows on one side, by their column of draws."""
        if is_spark(table):
            return table.where((F.col(draw) < self.fraction) == held_out)
        return table.filter(pc.equal(pc.less(table[draw], self.fraction), held_out))

    def _with_sides_by_time(self, table: AnyTable, name: str) -> AnyTable:
        """A row in the gap has no draw, and so is on neither side."""
        [column], (start, gap_start) = hashed_columns(table, self.columns), self.period
        if is_spark(table):
            expressions = Expressions(table)
            time = F.expr(expressions.value(column))
            draw = F.when(time >= start, 0.0).when(time < gap_start, 1.0)
            return expressions.table.withColumn(name, draw).drop(*expressions.helpers)
        [times] = cells_of(table, column).numbers
        draws = np.select([times >= start, times < gap_start], [0.0, 1.0], np.nan)
        return table.append_column(name, pa.array(draws, from_pandas=True))

    def _hashed(self, table: AnyTable) -> list[Column]:
        def with_codes(column: Column) -> Column:
            codes, is_text = self.codes.get(column.name.lower(), ()), column.kind == TEXT
            fitting = (code for code in codes if isinstance(code, str) == is_text)
            return replace(column, missing_codes=tuple(fitting))

        return list(map(with_codes, hashed_columns(table, self.columns)))

    def _with_spark_draws(self, table: DataFrame, name: str, spec: ColumnSpec) -> DataFrame:
        expressions = Expressions(table)
        draw = spark_draw(expressions, self._hashed(table), self.scheme)
        label, order = (
            spark_draw(expressions, columns, self.scheme) for columns in _of_copies(table, spec)
        )
        drawn = expressions.table.withColumn(name, F.expr(draw))
        if self.parts_copies:
            drawn = spark_copies_apart(drawn, name, label, order)
        return drawn.drop(*expressions.helpers)


def key_of(table: AnyTable, settings: RunSettings, spec: ColumnSpec) -> list[str]:
    """The columns that the user named to decide a row's side, if any."""
    fields = fields_of(table)
    if not settings.holdout_key and GROUP in spec.roles:
        return [fields.find(spec.roles[GROUP], "--group-col").name]
    for name in settings.holdout_key:
        if not fields.find(name, "--holdout-key").kind:
            raise InputError(
                f"--holdout-key names {name!r}, which is not a plain column. Name another."
            )
    return sorted(settings.holdout_key)


def choose_holdout(
    table: AnyTable,
    settings: RunSettings,
    spec: ColumnSpec,
    stats_kind: int,
    earlier: Holdout | None,
) -> Holdout:
    """Without a key the features decide, and a new one must not move the earlier hold-out."""
    fraction, fields = settings.holdout_fraction, fields_of(table)
    if key := key_of(table, settings, spec):
        return _holdout_by(table, key, fraction, keyed=True)
    schema = choose_columns(fields, spec, stats_kind)
    features = [schema.vector] if schema.vector else [column.name for column in schema.features]
    if earlier and not (earlier.keyed or earlier.period) and not earlier.why_not_found(table):
        hashed, label = set(map(fields.name_key, earlier.columns)), fields.name_key(spec.label)
        if hashed - {label} and hashed - {label} <= set(map(fields.name_key, features)):
            return _holdout_by(table, earlier.columns, fraction, keyed=False)
    return _holdout_by(table, sorted(features), fraction, keyed=False)


def latest_rows(
    table: AnyTable, fraction: float, spec: ColumnSpec, summary: FeedSummary
) -> Holdout:
    [column] = role_columns(fields_of(table), {TIME: spec.roles[TIME]}).values()
    if summary.rows_without_time:
        raise without_time(summary.rows_without_time, column.name)
    held_out, gap = ALL_ROWS.hold_out(Purpose.TEST, 0, fraction).held_out, gap_in(column, spec.gap)
    [times] = by_column(held_out, TIME, column.name, summary.sample, gap).ranges
    holdout = _holdout_by(table, [column.name], fraction, keyed=False)
    return holdout._replace(parts_copies=False, period=[times.start, times.start - gap])


def hashed_columns(table: AnyTable, names: list[str]) -> list[Column]:
    """Numbers are read as doubles, so that one hashes the same when its column's type widens."""
    fields = (fields_of(table).find(name, "The hold-out") for name in names)
    return [
        Column(field.name, field.kind or "", VECTOR if field.type == VECTOR else "")
        for field in fields
    ]


def checksum(table: AnyTable, names: list[str]) -> float:
    """It is the same for the same rows in any order."""
    columns = hashed_columns(table, names)
    if not is_spark(table):
        return math.fsum(local_draws(table, columns, SCHEME))
    expressions = Expressions(table)
    draw = spark_draw(expressions, columns, SCHEME)
    [[total]] = expressions.table.selectExpr(f"sum(cast({draw} as decimal(13,12)))").collect()
    return float(total)


def _holdout_by(table: AnyTable, columns: list[str], fraction: float, keyed: bool) -> Holdout:
    kinds = {name: _kind_of(table, name) for name in columns}
    return Holdout(
        columns, fraction, keyed, SCHEME, kinds, parts_copies=not keyed, any_spelling=True
    )


def _kind_of(table: AnyTable, name: str) -> str:
    """Empty if the column cannot be hashed."""
    field = fields_of(table).find(name, "The hold-out")
    return VECTOR if field.type == VECTOR else field.kind or ""


def _of_copies(table: AnyTable, spec: ColumnSpec) -> tuple[list[Column], list[Column]]:
    """The columns that tell copies apart, and those that put them in order."""
    roles = (WEIGHT, COUNT, TIME, MARK, EXPOSURE, PROPENSITY, TREATMENT)
    others = [spec.roles[role] for role in roles if role in spec.roles]
    return hashed_columns(table, [spec.label]), hashed_columns(table, others or [spec.label])
