"""Choosing a table's label and features, and checking them again at scoring."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from .._errors import InputError, warn
from .._model.frames import missing_feature, other_kind
from .._model.schema import (
    BOOLEAN,
    CODE,
    DATE,
    LOCAL_TIMESTAMP,
    NUMBER,
    TEXT,
    TIMESTAMP,
    Column,
    Schema,
)
from .._session import is_case_sensitive, time_zone

MAX_FEATURES = 50_000

_KINDS = (
    (T.NumericType | T.NullType, NUMBER),
    (T.StringType | T.CharType | T.VarcharType, TEXT),
    (T.BooleanType, BOOLEAN),
    (T.DateType, DATE),
    (T.TimestampType, TIMESTAMP),
    (T.TimestampNTZType, LOCAL_TIMESTAMP),
)
_SAME_AS = {CODE: NUMBER, LOCAL_TIMESTAMP: TIMESTAMP}
_TUNING_COLUMN = re.compile(r"(CrossValidator|TrainValidationSplit)_[0-9a-f]{12}_rand")


@dataclass(frozen=True)
class Choice:
    """The params that name columns."""

    label: str
    regression: bool = False
    features: Sequence[str] | None = None
    excluded: Sequence[str] = ()
    categorical: Sequence[str] = ()
    vector: str | None = None
    weight: str | None = None
    indicator: str | None = None


class Fields:
    """A table's columns, found as Spark finds them: whatever their case."""

    def __init__(self, table: DataFrame) -> None:
        self.all = require_table(table).schema.fields
        self.fold: Callable[[str], str] = (
            str if is_case_sensitive(table.sparkSession) else str.lower
        )
        self._by_name = defaultdict(list)
        for field in self.all:
            self._by_name[self.fold(field.name)].append(field)

    def __contains__(self, name: str) -> bool:
        return self.fold(name) in self._by_name

    def find(self, name: str, param: str) -> T.StructField:
        if name not in self:
            names = [field.name for field in self.all]
            nearest = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Name one of {_some(names)}."
            raise InputError(f"{param} names the column {name!r}, which the table lacks. {hint}")
        found = self._by_name[self.fold(name)]
        if len(found) > 1:
            raise InputError(
                f"The column name {name!r} is duplicated: the table has {len(found)} such "
                "columns. Rename or drop all but one."
            )
        return found[0]

    def require(self, name: str, param: str, kinds: tuple[str, ...]) -> T.StructField:
        field = self.find(name, param)
        if kind_of(field) not in kinds:
            raise InputError(
                f"{param} names the column {name!r}, whose type {field.dataType.simpleString()} "
                f"is unsupported there. Cast it to {' or '.join(kinds)}, or name another."
            )
        return field


def require_table(table: DataFrame) -> DataFrame:
    if not hasattr(table, "mapInArrow"):
        raise InputError(
            f"Expected a Spark DataFrame, not {type(table).__name__}. "
            "Convert it with spark.createDataFrame."
        )
    return table


def kind_of(field: T.StructField) -> str | None:
    return next((kind for types, kind in _KINDS if isinstance(field.dataType, types)), None)


def choose_columns(table: DataFrame, choice: Choice) -> Schema:
    """The schema, still without the categories that only the rows can tell."""
    fields = Fields(table)
    kinds = (NUMBER,) if choice.regression else (TEXT, BOOLEAN, NUMBER)
    label = _column(fields.require(choice.label, "labelCol", kinds), not choice.regression)
    taken = {label.name: "labelCol"}
    if choice.weight:
        taken[fields.require(choice.weight, "weightCol", (NUMBER,)).name] = "weightCol"
    if choice.indicator:
        param = "validationIndicatorCol"
        taken[fields.require(choice.indicator, param, (BOOLEAN,)).name] = param
    zone = time_zone(table.sparkSession)
    if choice.vector:
        vector = fields.find(choice.vector, "featuresCol")
        slots = _slots(table, vector)
        schema = Schema(_choose_slots(slots, choice), label, zone, vector.name, len(slots))
    else:
        schema = Schema(_choose_features(fields, choice, taken), label, zone)
    if not schema.features:
        raise InputError(
            "The table has no usable feature column. Check featureCols and excludeCols."
        )
    if len(schema.features) > MAX_FEATURES:
        raise InputError(
            f"There are {len(schema.features):,} features, and the limit is {MAX_FEATURES:,}. "
            "Choose fewer with featureCols or excludeCols."
        )
    return schema


def check_columns(fields: Fields, schema: Schema) -> None:
    """Refuse a table that the model cannot score."""
    if schema.vector:
        if schema.vector not in fields:
            raise missing_feature(schema.vector)
        _require_vector(fields.find(schema.vector, "featuresCol"))
        return
    for column in schema.features:
        if column.name not in fields:
            raise missing_feature(column.name)
        check_kind(fields.find(column.name, "The model"), column)


def check_kind(field: T.StructField, column: Column) -> None:
    found = kind_of(field) or ""
    untyped = isinstance(field.dataType, T.NullType) or column.missing_rate == 1
    if not untyped and _SAME_AS.get(found, found) != _SAME_AS.get(column.kind, column.kind):
        raise other_kind(column, field.dataType.simpleString())


def _choose_features(fields: Fields, choice: Choice, taken: dict[str, str]) -> tuple[Column, ...]:
    excluded = set(map(fields.fold, choice.excluded))
    for name in choice.excluded:
        if name not in fields:
            fields.find(name, "excludeCols")
    if choice.features is None:
        names = [field.name for field in fields.all if not _TUNING_COLUMN.fullmatch(field.name)]
        names = [name for name in names if name not in taken and fields.fold(name) not in excluded]
        chosen = _supported([fields.find(name, "featureCols") for name in names])
    else:
        kinds = tuple(kind for _, kind in _KINDS)
        chosen = [fields.require(name, "featureCols", kinds) for name in choice.features]
        chosen = [field for field in chosen if fields.fold(field.name) not in excluded]
    seen: dict[str, str] = dict(taken)
    for field in chosen:
        if field.name in seen:
            raise InputError(
                f"The column {field.name!r} is duplicated: it is already in {seen[field.name]}. "
                "Remove it from featureCols."
            )
        seen[field.name] = "featureCols"
    coded = {
        fields.require(name, "categoricalCols", (NUMBER, TEXT, BOOLEAN)).name
        for name in choice.categorical
    }
    return tuple(_column(field, field.name in coded) for field in chosen)


def _supported(fields: list[T.StructField]) -> list[T.StructField]:
    others = [
        f"{field.name!r} ({field.dataType.simpleString()})"
        for field in fields
        if not kind_of(field)
    ]
    if others:
        warn(
            f"Left out columns of unsupported types: {', '.join(others)}. Name them in "
            "excludeCols to silence this, or a vector column in featuresCol to use it."
        )
    return [field for field in fields if kind_of(field)]


def _column(field: T.StructField, categorical: bool) -> Column:
    kind = kind_of(field) or TEXT
    return Column(
        field.name, CODE if categorical and kind == NUMBER else kind, field.dataType.simpleString()
    )


def _require_vector(field: T.StructField) -> None:
    if type(field.dataType).__name__ != "VectorUDT":
        raise InputError(
            f"featuresCol names {field.name!r}, which is {field.dataType.simpleString()} and "
            "not an MLlib vector. Name plain columns in featureCols."
        )


def _slots(table: DataFrame, field: T.StructField) -> list[Column]:
    """A vector's elements, with the names and nominal flags of its ML attributes."""
    _require_vector(field)
    attributes = field.metadata.get("ml_attr", {})
    size = attributes.get("num_attrs")
    if size is None:
        vector = table["`" + field.name.replace("`", "``") + "`"]
        first = table.select(vector).where(vector.isNotNull()).first()
        if first is None:
            raise InputError(f"The table is empty, or {field.name!r} is all null. Check the input.")
        size = len(first[0])
    slots = [Column(f"{field.name}[{slot}]", NUMBER, "double", slot=slot) for slot in range(size)]
    for group, members in attributes.get("attrs", {}).items():
        for member in members:
            slot, values = slots[member["idx"]], tuple(member.get("vals", ()))
            kind = NUMBER if group == "numeric" else TEXT if values else CODE
            name = member.get("name", slot.name)
            slots[member["idx"]] = replace(slot, name=name, kind=kind, slot_values=values)
    return slots


def _choose_slots(slots: list[Column], choice: Choice) -> tuple[Column, ...]:
    names = [slot.name for slot in slots]
    for param, listed in (
        ("excludeCols", choice.excluded),
        ("categoricalCols", choice.categorical),
    ):
        for name in set(listed) - set(names):
            raise InputError(
                f"{param} names {name!r}, which the vector lacks. Name one of {_some(names)}."
            )
    return tuple(
        replace(slot, kind=CODE)
        if slot.kind == NUMBER and slot.name in choice.categorical
        else slot
        for slot in slots
        if slot.name not in choice.excluded
    )


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
