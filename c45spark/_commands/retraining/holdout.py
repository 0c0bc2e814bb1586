"""Which rows no version trains on. A row keeps its side from run to run."""

from typing import Any, NamedTuple

from ..._backends.choosing import fields_of, is_spark
from ..._backends.spark.expressions import Expressions
from ..._data.columns import AnyTable
from ..._errors import InputError
from ..._model.schema import Column
from ..options import Options
from .draws import local_draws, spark_draw

_FRACTION = 0.2
SCHEME = 3


class Holdout(NamedTuple):
    columns: list[str]
    fraction: float
    keyed: bool
    scheme: int = 1  # Release 0.1.0 recorded none.

    def can_split(self, table: AnyTable) -> bool:
        fields = fields_of(table)
        return all(
            name in fields and fields.find(name, "The hold-out").kind for name in self.columns
        )

    def rows(self, table: AnyTable, held_out: bool) -> AnyTable:
        fields = (fields_of(table).find(name, "--holdout-key") for name in self.columns)
        # Numbers are read as doubles, so that one hashes the same when its column's type widens.
        columns = [Column(field.name, field.kind or "", "") for field in fields]
        if not is_spark(table):
            return table.filter(
                (local_draws(table, columns, self.scheme) < self.fraction) == held_out
            )
        expressions = Expressions(table)
        draw = spark_draw(expressions, columns, self.scheme)
        chosen = f"{draw} {'<' if held_out else '>='} {self.fraction!r}D"
        return expressions.table.where(chosen).drop(*expressions.helpers)


def choose_holdout(table: AnyTable, options: Options, earlier: Holdout | None) -> Holdout:
    """Without a key, a new column must not move the rows that the current version held out."""
    fraction, fields = options.get("holdout_fraction", _FRACTION), fields_of(table)
    key = options.get("holdout_key")
    if not key and "group_col" in options:
        key = [fields.find(options["group_col"], "--group-col").name]
    if key:
        for name in key:
            if not fields.find(name, "--holdout-key").kind:
                raise InputError(
                    f"--holdout-key names {name!r}, which is not a plain column. Name another."
                )
        return Holdout(sorted(key), fraction, True, SCHEME)
    if earlier and not earlier.keyed and earlier.can_split(table):
        return earlier._replace(fraction=fraction, scheme=SCHEME)
    return Holdout(
        sorted(field.name for field in fields.all if field.kind), fraction, False, SCHEME
    )


def holdout_of(report: dict[str, Any]) -> Holdout | None:
    return Holdout(**report["holdout"]) if report["holdout"] else None
