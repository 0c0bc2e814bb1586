"""Reading a table with the features of a fitted model, so that the model's tests apply to it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from .._algorithm.editing import with_new_classes, with_new_codes
from .._algorithm.jit import Array
from .._algorithm.tree import UNSEEN, Tree
from .._data.features import AN_ID, in_declared_order, rows_by_text, too_many_values
from .._data.fields import ColumnSpec, Fields, column_of, other_roles, with_orders
from .._data.row_reader import Encoder
from .._errors import InputError
from .._model.fitted import Fitted
from .._model.missing_codes import with_missing_codes
from .._schema.columns import Column, Schema
from .._schema.unseen import Unseen, UnseenValues, refuse_near_misses
from .._scoring.encoding import check_kind, matched
from .encoded_table import EncodedTable

# A column whose missing rate is 1 is never read, and a tested column must always be read.
_MOST_MISSING_IF_TESTED = 1 - 1e-12


class KnownColumns:
    """A model's columns, as one table has them. A table that lacks a feature is refused."""

    def __init__(self, fitted: Fitted, fields: Fields, spec: ColumnSpec) -> None:
        self._fitted, self._fields, self._spec = fitted, fields, spec
        label = replace(fitted.schema.label, name=fields.find(spec.label, "labelCol").name)
        check_kind(fields.find(label.name, "labelCol"), label)
        self._schema = matched(fields, replace(fitted.schema, label=label))
        self._features = [*self._schema.features]
        untested = sorted(set(range(len(self._features))) - set(fitted.used_features))
        for feature in untested:
            self._features[feature] = self._as_declared(self._features[feature])

    def to_read(self) -> Schema:
        """The schema, still without the categories that only the rows can tell."""
        fields, schema = self._fields, self._schema
        other_roles(fields, self._spec, schema.label.name)
        features = list(map(_without_values, self._features))
        # Which rows are drawn depends on all that a fit reads, and so on the IDs that it left out.
        ids = [name for name, why in schema.left_out.items() if why == AN_ID and name in fields]
        if ids and not schema.vector:
            for field in (fields.find(name, "The model") for name in ids):
                features.append(replace(column_of(field, field.is_categorical), name=field.name))
            places = {fields.name_key(name): place for place, name in enumerate(fields.names)}
            features.sort(key=lambda column: places[fields.name_key(column.name)])
        return replace(schema, features=tuple(features), label=_without_values(schema.label))

    def applied_to(self, table: EncodedTable, adds_values: bool, most_values: int) -> EncodedTable:
        """With `adds_values`, a tested column gains the table's values. Else they are unseen."""
        features, indexes, tested = [], [], set(self._fitted.used_features)
        read = {
            self._fields.name_key(column.name): (column, index)
            for column, index in zip(table.encoder.features, table.encoder.indexes, strict=True)
        }
        for feature, known in enumerate(self._features):
            found, index = _checked(known, read.get(self._fields.name_key(known.name)))
            if known.is_categorical and (feature in tested or known.ordered):
                self._check_values(known, table, index, warns=not adds_values and feature in tested)
                with_values = _with_both_values if adds_values else _with_own_values
                found = with_values(known, found)
            if found.value_count > max(most_values, known.value_count):
                raise too_many_values(found, found.value_count, most_values)
            if feature in tested:
                missing_rate = min(found.missing_rate, _MOST_MISSING_IF_TESTED)
                found = replace(found, missing_rate=missing_rate)
            features.append(replace(found, name=known.name))
            indexes.append(index)
        encoder = Encoder(tuple(features), tuple(indexes), self._schema.left_out)
        return table.encoded_by(encoder, self._schema.classes)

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
        if column.missing_rate == 1 and column.slot is None and not column.ordered:
            field = self._fields.find(column.name, "The model")
            if field.kind and field.name not in self._spec.categorical:
                found = replace(column_of(field, field.is_categorical), name=column.name)
                alone = replace(self._schema, features=(found,))
                return with_missing_codes(alone, self._fitted.reading).features[0]
        if not column.ordered:
            return column
        key = self._fields.name_key
        orders = (self._spec.ordered or {}).items()
        own = {name: order for name, order in orders if key(name) == key(column.name)}
        [column] = with_orders((column,), self._fields, replace(self._spec, ordered=own))
        return column

    def _check_values(self, known: Column, table: EncodedTable, index: int, warns: bool) -> None:
        """As scoring does."""
        rows = rows_by_text(table.profile, index)
        texts = pa.array(list(rows), pa.string())
        codes = known.encode(texts)
        if not self._fitted.keeps_near_misses:
            refuse_near_misses(known, texts, codes)
        if warns:
            new = Counter(
                {text: int(rows[text]) for text in texts.filter(codes == UNSEEN).to_pylist()}
            )
            unseen = Unseen([known])
            unseen.of(known).merge(UnseenValues(int(sum(rows.values())), new.total(), new))
            unseen.warn()


def _without_values(column: Column) -> Column:
    return replace(column, categories=(), pooled=(), ordered=False, rare_values=0, missing_rate=0.0)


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
    return replace(found, categories=known.categories, pooled=known.pooled, ordered=known.ordered)


def _with_both_values(known: Column, found: Column) -> Column:
    if known.ordered:
        return in_declared_order(_with_own_values(known, found), found.categories + found.pooled)
    categories = {*known.categories, *found.categories}
    pooled = {*known.pooled, *found.pooled} - categories
    return replace(
        found, categories=tuple(sorted(categories)), pooled=tuple(sorted(pooled)), ordered=False
    )


def _values_of(column: Column) -> tuple[object, ...]:
    return column.categories, column.pooled


def _old_codes(old: Column, new: Column) -> Array:
    """For each new code, that of the same value before, or -1. Pooled values stay together."""
    pool = [len(old.categories) if old.pooled else UNSEEN] if new.pooled else []
    return np.array([*map(old.code_of, new.categories), *pool])
