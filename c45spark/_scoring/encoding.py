"""Finding a model's features in a table, and encoding its cells as the model reads them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.single_precision import as_decimals
from .._data.blocks import Cells, Layout, Texts
from .._data.fields import UNTYPED, Field, Fields, declared_size, require_vector, vector_slots
from .._errors import InputError
from .._model.fitted import Fitted
from .._schema.columns import (
    BOOLEAN,
    CODE,
    DURATION,
    LOCAL_TIMESTAMP,
    NUMBER,
    SINGLE,
    TEXT,
    TIMESTAMP,
    Column,
    Schema,
    is_whole_type,
)
from .._schema.spellings import matched_codes
from .._schema.unseen import Unseen, UnseenValues


class ScoringEncoder:
    """Reads only some features of a model, wherever a table has them."""

    def __init__(self, fields: Fields, fitted: Fitted, wanted: list[int]) -> None:
        schema, tested = fitted.schema, set(fitted.used_features)
        features = tuple(
            schema.features[each] if each in tested else schema.features[each].skipping_strays()
            for each in wanted
        )
        self.layout = Layout(matched(fields, replace(schema, features=features)), has_label=False)
        self.indexes = self.layout.indexes  # In the cells. A layout that is shared has others.
        self._wanted, self._width = wanted, len(schema.features)
        self._handle_invalid = fitted.handle_invalid

    def new_unseen(self) -> Unseen:
        return Unseen(list(self.layout.schema.features))

    def values(self, cells: Cells, unseen: Unseen | None = None) -> Array:
        """The (features, rows) values. Those of other features are not filled in."""
        values, layout = np.empty((self._width, cells.numbers.shape[1])), self.layout
        for feature, column, index in zip(
            self._wanted, layout.schema.features, self.indexes, strict=True
        ):
            if column.is_categorical:
                counted = unseen.of(column) if unseen else None
                values[feature] = self._codes(column, cells.texts[index], counted)
            else:
                values[feature] = cells.numbers[index]
        return values

    def _codes(self, column: Column, texts: Texts, unseen: UnseenValues | None) -> Array:
        codes, near_misses = matched_codes(column, texts.dictionary, self._handle_invalid)
        if unseen:
            unseen.add(texts.dictionary, texts.rows(), codes, near_misses)
        return texts.by_row(codes)


_SAME_AS = {CODE: NUMBER, LOCAL_TIMESTAMP: TIMESTAMP}


def matched(fields: Fields, schema: Schema) -> Schema:
    """The schema as this table is to be read. A table that lacks a feature is refused."""
    if not schema.vector:
        return replace(schema, features=tuple(_column(fields, each) for each in schema.features))
    slots = _NamedSlots(_found(fields, schema.vector), schema)
    return replace(schema, features=tuple(map(slots.find, schema.features)), vector_size=slots.size)


def present_features(fields: Fields, schema: Schema) -> list[int]:
    """Those that the table has, in a type that the model can read."""
    features = enumerate(schema.features)
    if not schema.vector:
        return [index for index, column in features if can_read(fields, column)]
    slots = _NamedSlots(_found(fields, schema.vector), schema)
    return [index for index, column in features if slots.has(column)]


def can_read(fields: Fields, column: Column) -> bool:
    try:
        check_kind(fields.find(column.name, "The model"), column)
    except InputError:
        return False
    return True


def check_kind(field: Field, column: Column) -> None:
    if field.type == UNTYPED or column.missing_rate == 1:
        return
    if field.kind == TEXT and not column.ordered:
        return
    if is_whole_type(field.type) and column.takes_whole_numbers:
        return
    if field.kind == BOOLEAN and column.notation.is_yes_or_no:
        return
    found = field.kind or ""
    # A double is taken for seconds, but nothing tells the unit of a whole number.
    types = {field.type, column.type}
    lacks_unit = DURATION in types and not types <= {DURATION, "double"}
    if lacks_unit or _SAME_AS.get(found, found) != _SAME_AS.get(column.kind, column.kind):
        raise InputError(
            f"The model was trained with {column.name!r} as {column.type}, but here it is "
            f"{field.type}. Cast it to {column.type}."
        )


def _found(fields: Fields, name: str) -> Field:
    if name not in fields:
        raise InputError(
            f"The model needs the column {name!r}, which the table lacks. Add it, with "
            "nulls if its values are unknown."
        )
    return fields.find(name, "The model")


def _column(fields: Fields, column: Column) -> Column:
    field = _found(fields, column.name)
    check_kind(field, column)
    if field.type != SINGLE or column.kind not in (NUMBER, CODE):
        return column
    categories = tuple(np.array(column.categories, np.float32).tolist())
    pooled = tuple(np.array(column.pooled, np.float32).tolist())
    codes = np.array(column.missing_codes, np.float32)
    codes = as_decimals(codes) if column.kind == NUMBER else codes
    return replace(
        column,
        type=SINGLE,
        categories=categories,
        pooled=pooled,
        missing_codes=tuple(codes.tolist()),
    )


class _NamedSlots:
    """A vector's slots. Where either side has no names, only the place can tell."""

    def __init__(self, vector: Field, schema: Schema) -> None:
        require_vector(vector)
        self._vector, self._by_name = vector.name, defaultdict[str, list[Column]](list)
        self._slots = vector_slots(vector, declared_size(vector))
        for slot in filter(_is_named, self._slots):
            self._by_name[slot.name].append(slot)
        is_by_name = self._by_name and all(map(_is_named, schema.features))
        self.size = len(self._slots) if is_by_name else schema.vector_size

    def has(self, column: Column) -> bool:
        return not (self._by_name and _is_named(column)) or column.name in self._by_name

    def find(self, column: Column) -> Column:
        if not self.has(column):
            raise InputError(
                f"The model needs {column.name!r}, which the vector {self._vector!r} lacks. "
                "Assemble it from the columns that training had, under the same names."
            )
        named = self._by_name.get(column.name, self._slots[column.slot :][:1])
        if len(named) > 1:
            named = [slot for slot in named if slot.slot == column.slot]
            if not named:
                raise InputError(f"{self._vector!r} has {column.name!r} twice. Rename one.")
        if not named:
            return column
        values = column.slot_values and (named[0].slot_values or column.slot_values)
        return replace(column, slot=named[0].slot, slot_values=values)


def _is_named(slot: Column) -> bool:
    return not slot.name.endswith(f"[{slot.slot}]")
