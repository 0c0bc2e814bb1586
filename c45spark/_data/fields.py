"""Choosing a table's label and features, and checking them again at scoring."""

import dataclasses
import difflib
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._algorithm.settings import COUNTS
from .._errors import InputError, first_few
from .._schema.columns import (
    BOOLEAN,
    CODE,
    DATE,
    LOCAL_TIMESTAMP,
    NUMBER,
    TEXT,
    TIMESTAMP,
    Column,
    Notation,
    Schema,
    Value,
    is_whole_type,
    value_text,
)
from .._schema.roles import GROUP, SPLIT_ROLES, TARGET_ROLES, TIME, TREATMENT, Role

# A user's table. It is known by its methods, so that no library of tables has to be imported.
AnyTable = Any
MAX_FEATURES = 50_000
VECTOR, UNTYPED = "vector", "void"  # The types of an MLlib vector, and of nothing but nulls.
MIXED = "a mix of types"
# Keys of a column's metadata: the reader of files has found it to be text, or in folders' names.
SETTLED, FOLDER = "c45spark.text", "c45spark.folder"

FEATURE_KINDS = (NUMBER, TEXT, BOOLEAN, DATE, TIMESTAMP, LOCAL_TIMESTAMP)
_TUNING_COLUMN = re.compile(r"(CrossValidator|TrainValidationSplit)_[0-9a-f]{12}_rand")


@dataclass(frozen=True)
class ColumnSpec:
    """The params that name columns."""

    label: str
    features: Sequence[str] | None = None
    excluded: Sequence[str] = ()
    categorical: Sequence[str] = ()
    vector: str | None = None
    ordered: Mapping[str, Sequence[Value]] | None = None
    roles: Mapping[Role, str] = dataclasses.field(default_factory=dict)
    gap: float | str | None = None  # In time, before held-out rows. Text is a duration.
    control: Value | None = None
    treatment: Value | None = None


class Field(NamedTuple):
    """A column as its table declares it."""

    name: str
    kind: str | None  # None if no model can read it.
    type: str  # Spark's name for it.
    metadata: Mapping[str, Any] = {}
    is_categorical: bool = False  # The table itself declares its numbers to be codes.
    order: tuple[Value, ...] = ()  # The order of its categories, if the table declares one.
    notation: Notation | None = None  # If a fit has found values or gaps in its text.


class Fields(ABC):
    """A table's columns. `name_key` is equal for the names that the table takes for equal."""

    def __init__(self, names: list[str], name_key: Callable[[str], str]) -> None:
        self.names, self.name_key = names, name_key
        self._places = defaultdict(list)
        for place, name in enumerate(names):
            self._places[name_key(name)].append(place)
        self._taken_as: dict[int, Field] = {}

    @property
    def all(self) -> list[Field]:
        return [self._taken_as.get(place) or self._field(place) for place in range(len(self.names))]

    def take_as(self, field: Field) -> None:
        """From now on, the text column of that name is read as that field says."""
        [place] = self._places[self.name_key(field.name)]
        self._taken_as[place] = field

    def is_partition(self, name: str) -> bool:
        """Whether the names of folders give the column."""
        return name in self and FOLDER in self.find(name, "The model").metadata

    @abstractmethod
    def _field(self, place: int) -> Field: ...

    @abstractmethod
    def time_zone(self, features: Sequence[Column]) -> str:
        """The zone in which the features' timestamps are shown."""

    @abstractmethod
    def first_vector_size(self, name: str) -> int | None:
        """None if the column holds no vector."""

    def __contains__(self, name: str) -> bool:
        return self.name_key(name) in self._places

    def find(self, name: str, param: str) -> Field:
        if name not in self:
            hint = _hint(name, self.names)
            raise InputError(f"{param} names the column {name!r}, which the table lacks. {hint}")
        found = self._places[self.name_key(name)]
        if len(found) > 1:
            raise InputError(
                f"The column name {name!r} is duplicated: the table has {len(found)} such "
                "columns. Rename or drop all but one."
            )
        return self._taken_as.get(found[0]) or self._field(found[0])

    def require(self, name: str, param: str, kinds: tuple[str, ...]) -> Field:
        field = self.find(name, param)
        if field.kind not in kinds:
            raise InputError(
                f"{param} names the column {name!r}, whose type {field.type} "
                f"is unsupported there. Cast it to {' or '.join(kinds)}, or name another."
            )
        return field


def choose_columns(fields: Fields, spec: ColumnSpec, stats_kind: int) -> Schema:
    """The schema, still without the categories that only the rows can tell."""
    # An effect's label may have two classes, until a fit has taken them for 0 and 1.
    is_outcome = TREATMENT in spec.roles and fields.find(spec.label, "labelCol").kind != NUMBER
    if stats_kind == COUNTS or is_outcome:
        field = fields.require(spec.label, "labelCol", (TEXT, BOOLEAN, NUMBER))
        if field.type == MIXED:
            raise InputError(
                f"The label {field.name!r} holds values of several types. Make them all numbers, "
                "as with pandas.to_numeric, or all text."
            )
        class_names = tuple(field.metadata.get("ml_attr", {}).get("vals", ()))
        label = replace(column_of(field, True), class_names=class_names)
    else:
        label = column_of(fields.require(spec.label, "labelCol", (NUMBER,)), False)
    taken = other_roles(fields, spec, label.name)
    if spec.vector:
        vector = fields.find(spec.vector, "featuresCol")
        slots = vector_slots(vector, _vector_size(fields, vector, len(spec.excluded)))
        schema = Schema(_choose_slots(slots, spec), label, "", vector.name, len(slots))
    else:
        features, left_out = _choose_features(fields, spec, taken)
        schema = Schema(features, label, left_out=left_out)
    schema = replace(schema, time_zone=fields.time_zone(schema.features))
    if not schema.features:
        reasons = "".join(f" {name!r} is none: {why}." for name, why in schema.left_out.items())
        raise InputError(
            f"The table has no usable feature column.{reasons} Check featureCols and excludeCols, "
            "or name a vector column in featuresCol."
        )
    _check_width(len(schema.features))
    return replace(schema, features=with_orders(schema.features, fields, spec))


def other_roles(fields: Fields, spec: ColumnSpec, label: str) -> dict[str, str]:
    """The columns that cannot be features, each with the param that names it."""
    if GROUP in spec.roles and TIME in spec.roles:
        raise InputError(
            "groupCol and timeCol cannot both decide which rows are held out, since a group may "
            "have early rows and late ones. Set one, and name the other column in excludeCols."
        )
    taken = {label: "labelCol"}
    for role, column in role_columns(fields, spec.roles).items():
        if role in (*SPLIT_ROLES, *TARGET_ROLES) and column.name == label:
            raise InputError(f"{role.param} names the label {label!r}. Name another column.")
        taken[column.name] = role.param
    return taken


def role_columns(fields: Fields, names: Mapping[Role, str]) -> dict[Role, Column]:
    """How the column of each role is read."""
    columns = {}
    for role, name in names.items():
        field = fields.find(name, role.param)
        if field.kind == TEXT and NUMBER in role.kinds and TEXT not in role.kinds:
            field = field._replace(kind=role.kinds[0], type="double")  # The text is read as such.
        else:
            field = fields.require(name, role.param, role.kinds)
        if role == TREATMENT:
            columns[role] = column_of(field, True)
        elif role.is_key:
            # Whole numbers are read as text, since a double cannot tell long IDs apart.
            columns[role] = column_of(field, is_whole_type(field.type))
        else:
            kind = NUMBER if field.kind == BOOLEAN else field.kind
            columns[role] = column_of(field._replace(kind=kind), False)
    return columns


def feature_index(features: Sequence[Column], fields: Fields, name: str, param: str) -> int:
    names = [column.name for column in features]
    for index, own in enumerate(names):
        if fields.name_key(own) == fields.name_key(name):
            return index
    raise InputError(f"{param} names {name!r}, which is not a feature. {_hint(name, names)}")


def _hint(name: str, names: list[str]) -> str:
    nearest = difflib.get_close_matches(name, names, 1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Name one of {_some(names)}."


def with_orders(
    features: tuple[Column, ...], fields: Fields, spec: ColumnSpec
) -> tuple[Column, ...]:
    orders: dict[int, Sequence[Value]] = {
        index: order
        for index, column in enumerate(features)
        if column.slot is None and (order := fields.find(column.name, "featureCols").order)
    }
    for name, values in (spec.ordered or {}).items():
        orders[feature_index(features, fields, name, "orderedCols")] = values
    return tuple(
        _ordered(column, orders[index]) if index in orders else column
        for index, column in enumerate(features)
    )


def _ordered(column: Column, values: Sequence[Value]) -> Column:
    column = replace(column, kind=CODE if column.kind == NUMBER else column.kind, ordered=True)
    plain = replace(column, slot_values=())
    try:
        categories = tuple(plain.parse(value_text(value)) for value in values)
    except ValueError:
        categories = ()
    if not column.is_categorical or len(set(categories)) < len(values):
        raise InputError(
            f"orderedCols must list distinct values of {column.name!r}, which is {column.type}. "
            "Only text, booleans and numbers can be ordered categories."
        )
    return replace(column, categories=categories, rare_values=0)


def other_size(schema: Schema) -> InputError:
    return InputError(f"{schema.vector!r} must hold vectors of size {schema.vector_size}.")


def _check_width(count: int) -> None:
    if count > MAX_FEATURES:
        raise InputError(
            f"There are {count:,} features, and the limit is {MAX_FEATURES:,}. "
            "Choose fewer with featureCols or excludeCols."
        )


def _choose_features(
    fields: Fields, spec: ColumnSpec, taken: dict[str, str]
) -> tuple[tuple[Column, ...], dict[str, str]]:
    """Also says why any other column is left out."""
    left_out = {}
    excluded = set(map(fields.name_key, spec.excluded))
    for name in spec.excluded:
        if name not in fields:
            fields.find(name, "excludeCols")
    if spec.features is None:
        names = [name for name in fields.names if not _TUNING_COLUMN.fullmatch(name)]
        names = [
            name for name in names if name not in taken and fields.name_key(name) not in excluded
        ]
        found = [fields.find(name, "featureCols") for name in names]
        chosen = [field for field in found if field.kind]
        left_out = {field.name: f"its type is {field.type}" for field in found if not field.kind}
    else:
        names = [name for name in spec.features if fields.name_key(name) not in excluded]
        chosen = [fields.require(name, "featureCols", FEATURE_KINDS) for name in names]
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
        for name in spec.categorical
        if fields.name_key(name) not in excluded
    }
    features = (column_of(field, field.name in coded or field.is_categorical) for field in chosen)
    return tuple(features), left_out


def column_of(field: Field, categorical: bool) -> Column:
    is_code = field.kind == NUMBER and categorical
    kind = CODE if is_code else field.kind
    column = Column(field.name, kind or TEXT, field.type)
    if field.notation is None:
        return column
    column = replace(column, notation=field.notation, from_text=kind != TEXT)
    return replace(column, missing_codes=column.own_gaps)


def require_vector(field: Field) -> None:
    if field.type != VECTOR:
        raise InputError(
            f"featuresCol names {field.name!r}, which is {field.type} and "
            "not an MLlib vector. Name plain columns in featureCols."
        )


def _vector_size(fields: Fields, field: Field, excluded: int) -> int:
    require_vector(field)
    size = declared_size(field) or fields.first_vector_size(field.name)
    if size is None:
        raise InputError(f"The table is empty, or {field.name!r} is all null. Check the input.")
    _check_width(size - excluded)
    return size


def declared_size(vector: Field) -> int:
    """0 if the column's metadata does not say."""
    return int(vector.metadata.get("ml_attr", {}).get("num_attrs", 0))


def vector_slots(field: Field, size: int) -> list[Column]:
    """A vector's elements, with the names and nominal flags of its ML attributes."""
    attributes = field.metadata.get("ml_attr", {})
    slots = [Column(f"{field.name}[{slot}]", NUMBER, "double", slot=slot) for slot in range(size)]
    for group, members in attributes.get("attrs", {}).items():
        for member in members:
            slot, values = slots[member["idx"]], tuple(member.get("vals", ()))
            nominal_kind = TEXT if values else CODE
            kind = NUMBER if group == "numeric" else nominal_kind
            name = member.get("name", slot.name)
            slots[member["idx"]] = replace(slot, name=name, kind=kind, slot_values=values)
    return slots


def _choose_slots(slots: list[Column], spec: ColumnSpec) -> tuple[Column, ...]:
    names = [slot.name for slot in slots]
    for param, listed in (
        ("excludeCols", spec.excluded),
        ("categoricalCols", spec.categorical),
    ):
        if absent := sorted(set(listed) - {*names, spec.label}):
            raise InputError(
                f"{param} names {absent[0]!r}, which the vector lacks. Name one of {_some(names)}."
            )
    return tuple(
        replace(slot, kind=CODE) if slot.kind == NUMBER and slot.name in spec.categorical else slot
        for slot in slots
        if slot.name not in spec.excluded
    )


def _some(names: list[str]) -> str:
    return first_few(names, 12)
