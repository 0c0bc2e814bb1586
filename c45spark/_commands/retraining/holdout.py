"""Which rows no version trains on. A row keeps its side from run to run."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame

from ..._backends.spark.expressions import Source, uniform_draw
from ..._backends.spark.fields import SparkFields
from ..._errors import InputError
from ..._model.schema import Column
from ..options import Options

_FRACTION = 0.2
SCHEME = 2
_SEED = 4508  # stores depend on it, and on the hashed text, staying the same


class Holdout(NamedTuple):
    columns: list[str]
    fraction: float
    keyed: bool
    scheme: int = 1  # Release 0.1.0 recorded none.

    def can_split(self, table: DataFrame) -> bool:
        fields = SparkFields(table)
        return all(
            name in fields and fields.find(name, "The hold-out").kind for name in self.columns
        )

    def rows(self, table: DataFrame, held_out: bool) -> DataFrame:
        fields, source, texts = SparkFields(table), Source(table), []
        for field in (fields.find(name, "--holdout-key") for name in self.columns):
            # As doubles, so that a number hashes the same when its column's type widens.
            column = Column(field.name, field.kind or "", "")
            value = source.value(column)
            if self.scheme > 1 and not column.is_categorical:
                value = _portable_text(value)
            texts.append(f"coalesce(cast({value} as string), 'NaN')")
        chosen = f"{uniform_draw(texts, _SEED)} {'<' if held_out else '>='} {self.fraction!r}D"
        return source.table.where(chosen).drop(*source.helpers)


def choose_holdout(table: DataFrame, options: Options, earlier: Holdout | None) -> Holdout:
    """Without a key, a new column must not move the rows that the current version held out."""
    fraction, fields = options.get("holdout_fraction", _FRACTION), SparkFields(table)
    if "holdout_key" in options:
        for name in options["holdout_key"]:
            if not fields.find(name, "--holdout-key").kind:
                raise InputError(
                    f"--holdout-key names {name!r}, which is not a plain column. Name another."
                )
        return Holdout(sorted(options["holdout_key"]), fraction, True, SCHEME)
    if earlier and not earlier.keyed and earlier.can_split(table):
        return earlier._replace(fraction=fraction, scheme=SCHEME)
    return Holdout(
        sorted(field.name for field in fields.all if field.kind), fraction, False, SCHEME
    )


def holdout_of(report: dict[str, Any]) -> Holdout | None:
    return Holdout(**report["holdout"]) if report["holdout"] else None


def _portable_text(number: str) -> str:
    """A double's text changed in Java 19, but for whole numbers below 2^53. Its bits did not."""
    is_plain = f"isnan({number}) or (abs({number}) < {2**53}D and rint({number}) = {number})"
    return f"if({number} is null or {is_plain}, cast({number} as string), hex(xxhash64({number})))"
