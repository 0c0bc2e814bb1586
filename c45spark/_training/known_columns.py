"""Reading a table with the features of a fitted model, so that the model's tests apply to it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from .._algorithm.editing import with_new_classes, with_new_codes
from .._algorithm.jit import Array
from .._algorithm.tree import UNSEEN, Tree
from .._data.features import in_declared_order
from .._data.fields import ColumnSpec, Fields, column_of, other_roles, with_orders
from .._data.identifiers import NAMING_ROWS
from .._data.row_reader import Encoder
from .._errors import InputError
from .._model.fitted import Fitted
from .._model.missing_codes import with_missing_codes
from .._schema.columns import Column, Schema
from .._schema.spellings import near_misses
from .._schema.unseen import Unseen
from .._scoring.encoding import can_read, check_kind, matched
from .encoded_table import EncodedTable

# A column whose missing rate is 1 is never read, and a tested column must always be read.
_MOST_MISSING_IF_TESTED = 1 - 1e-12


class KnownColumns:
    """A model's columns, as one table has them. A table that lacks a feature is refused."""

    def __init__(self, fitted: Fitted, fields: Fields, spec: ColumnSpec, adds_values: bool) -> None:
        """With `adds_values`, a tested column gains the table's values. Else they are unseen."""
        self._fitted, self._fields, self._spec = fitted, fields, spec
        self._adds_values = adds_values
        label = replace(fitted.schema.label, name=fields.find(spec.label, "labelCol").name)
        check_kind(fields.find(label.name, "labelCol"), label)
        features = [*fitted.schema.features]
        for feature in sorted(set(range(len(features))) - set(fitted.used_features)):
            features[feature] = self._as_declared(features[feature])
        self._schema = matched(
            fields, replace(fitted.schema, label=label, features=tuple(features))
        )
        self._features = self._schema.features

    def to_read(self) -> Schema:
        """The schema, still without the categories that only the rows can tell."""
        fields, schema = self._fields, self._schema
        other_roles(fields, self._spec, schema.label.name)
        features, tested = list(map(_without_values, self._features)), self._fitted.used_features
        if not self._adds_values:  # Nothing grows, so the others only give the new profile.
            features = [
                column if feature in tested else column.skipping_strays()
                for feature, column in enumerate(features)
            ]
        # Which rows are drawn depends on all that a fit reads, and so on the IDs that it left out.
        ids = [
            name for name, why in schema.left_out.items() if why in NAMING_ROWS and name in fields
        ]
        if ids and not schema.vector:
            for field in (fields.find(name, "The model") for name in ids):
                features.append(replace(column_of(field, field.is_categorical), name=field.name))
            places = {fields.name_key(name): place for place, name in enumerate(fields.names)}
            features.sort(key=lambda column: places[fields.name_key(column.name)])
        return replace(schema, features=tuple(features), label=_without_values(schema.label))

    def applied_to(self, table: EncodedTable, most_values: int) -> EncodedTable:
        features, indexes, tested = [], [], set(self._fitted.used_features)
        read = {
            self._fields.name_key(column.name): (column, index)
            for column, index in zip(table.encoder.features, table.encoder.indexes, strict=True)
        }
        for feature, known in enumerate(self._features):
            found, index = _checked(known, read.get(self._fields.name_key(known.name)))
            if known.is_categorical and (feature in tested or known.ordered):
                known = self._with_near_misses(
                    known, table.profile.rows_by_text(index), feature in tested
                )
                if self._adds_values and known.other is None:
                    found = _with_both_values(known, found, most_values)
                else:
                    found = _with_own_values(known, found)
            if feature in tested:
                missing_rate = min(found.missing_rate, _MOST_MISSING_IF_TESTED)
                found = replace(found, missing_rate=missing_rate)
            found = replace(found, notation=known.notation, from_text=known.from_text)
            features.append(replace(found, name=known.name))
            indexes.append(index)
        encoder = Encoder(tuple(features), tuple(indexes), self._schema.left_out)
        label = self._schema.label
        if label.is_categorical:
            label = self._with_near_misses(label, table.profile.categories[-1] or {}, False)
        return table.encoded_by(encoder, label)

    def translated(self, tree: Tree, schema: Schema) -> Tree:
        """One of the model's trees, in the codes and classes of the table's `schema`."""
        old_codes = {
            feature: _old_codes(self._features[feature], schema.features[feature])
            for feature in self._fitted.used_features
            if _values_of(self._features[feature]) != _values_of(schema.features[feature])
        }
        tree = with_new_codes(tree, old_codes)
        if not schema.classes:
            return tree
        return with_new_classes(tree, self.class_places(schema), len(schema.classes))

    def class_places(self, schema: Schema) -> Array:
        """The index of each of the model's classes among those of the table's `schema`."""
        return np.array([schema.classes.index(value) for value in self._schema.classes])

    def _as_declared(self, column: Column) -> Column:
        """An untested column. The model may know neither its kind nor the whole of its order."""
        if column.slot is None and not column.ordered and column.name in self._fields:
            field = self._fields.find(column.name, "The model")
            is_unknown = column.missing_rate == 1 and field.name not in self._spec.categorical
            if field.kind and (is_unknown or not can_read(self._fields, column)):
                found = replace(column_of(field, field.is_categorical), name=column.name)
                alone = replace(self._fitted.schema, features=(found,))
                return with_missing_codes(alone, self._fitted.reading).features[0]
        if not column.ordered:
            return column
        key = self._fields.name_key
        orders = (self._spec.ordered or {}).items()
        own = {name: order for name, order in orders if key(name) == key(column.name)}
        [column] = with_orders((column,), self._fields, replace(self._spec, ordered=own))
        return column

    def _with_near_misses(
        self, known: Column, rows: Mapping[str, float], is_tested: bool
    ) -> Column:
        """As scoring takes them. They become spellings of the known values."""
        texts = pa.array(list(rows), pa.string())
        found = near_misses(known, texts, known.encode(texts), self._fitted.handle_invalid)
        spellings = (
            (str(known.parse(texts[place].as_py())), text) for place, text in found.items()
        )
        known = replace(known, spellings=(*known.spellings, *spellings))
        if is_tested and not self._adds_values:
            unseen, counts = Unseen([known]), np.array(list(rows.values()))
            unseen.of(known).add(texts, counts, known.encode(texts), list(found))
            unseen.warn()
        return known


def _without_values(column: Column) -> Column:
    return replace(
        column,
        categories=(),
        pooled=(),
        spellings=(),
        ordered=False,
        rare_values=0,
        missing_rate=0.0,
    )


def _checked(known: Column, read: tuple[Column, int] | None) -> tuple[Column, int]:
    """Only a Dataset, which was read without the model, can fail this."""
    if read is None:
        raise InputError(
            f"The model needs the column {known.name!r}, which is no feature of the Dataset. "
            "Name it in the Dataset's featureCols."
        )
    if read[0].is_categorical != known.is_categorical:
        raise InputError(
            f"The model and the Dataset differ on whether {known.name!r} is categorical. Make "
            "the Dataset with the model's categoricalCols and orderedCols."
        )
    return read


def _with_own_values(known: Column, found: Column) -> Column:
    names = ("categories", "pooled", "ordered", "spellings", "pools_others", "rare_values")
    return replace(found, **{name: getattr(known, name) for name in names})


def _with_both_values(known: Column, found: Column, most: int) -> Column:
    if known.ordered:
        return in_declared_order(_with_own_values(known, found), found.categories + found.pooled)
    categories = {*known.categories, *found.categories} - known.aliases.keys()
    pooled = {*known.pooled, *found.pooled} - categories - known.aliases.keys()
    count = len(categories) + len(pooled) + found.rare_values
    if found.other is not None or count > max(most, known.value_count):
        raise InputError(
            f"{known.name!r} has about {count:,} different values, and maxCategories is {most:,}. "
            "Raise that, or fit again, which pools the rare ones."
        )
    return replace(
        found,
        categories=tuple(sorted(categories)),
        pooled=tuple(sorted(pooled)),
        spellings=tuple(sorted((dict(found.spellings) | known.aliases).items())),
        ordered=False,
    )


def _values_of(column: Column) -> tuple[object, ...]:
    return column.categories, column.pooled


def _old_codes(old: Column, new: Column) -> Array:
    """For each new code, that of the same value before, or -1. Pooled values stay together."""
    pool = [len(old.categories) if old.pooled else UNSEEN] if new.pooled else []
    return np.array([*map(old.code_of, new.categories), *pool])
