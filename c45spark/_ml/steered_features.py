"""The features of a tree that is steered: those that a node excludes, and new ones."""

from dataclasses import replace

import numpy as np

from .._algorithm.tree import nodes_under
from .._backends.choosing import backend_for
from .._data.fields import (
    FEATURE_KINDS,
    AnyTable,
    ColumnSpec,
    Field,
    column_of,
    feature_index,
    with_orders,
)
from .._errors import InputError, warn
from .._model.fitted_tree import FittedTree
from .._model.missing_codes import with_missing_codes
from .._schema.columns import NUMBER, TEXT, Column
from .._training.text_columns import exact_texts, take_as_values
from .checked_params import HasParams
from .configs import data_config
from .dataset import Dataset, fields_in


def with_exclusions(fitted: FittedTree, node: int, names: list[str], table: AnyTable) -> FittedTree:
    """Those of the table's columns that are no features are excluded already."""
    fields, features = fields_in(table), fitted.schema.features
    own = {fields.name_key(column.name) for column in features}
    of_features = [name for name in names if fields.name_key(name) in own or name not in fields]
    excluded = [feature_index(features, fields, name, "excludeCols") for name in of_features]
    if names and not excluded:
        return fitted
    below = fitted.tree.nodes[nodes_under(fitted.tree, node)]
    for feature in np.intersect1d(below["feature"][~below["forced"]], excluded):
        warn(
            f"The tree already tests {features[feature].name!r} under node {node}, and grow keeps "
            "every test. To be rid of those, cut them first with prune(node=)."
        )
    return fitted.excluding(node, excluded)


def with_column(
    fitted: FittedTree, params: HasParams, table: AnyTable, name: str, in_groups: bool
) -> FittedTree:
    """With the table's column as a feature, if it is none yet. The params then say so too."""
    fields, schema, spec = fields_in(table), fitted.schema, data_config(params).columns
    key = fields.name_key
    if (
        schema.vector
        or name not in fields
        or key(name) in (key(each.name) for each in schema.features)
    ):
        return fitted
    field = fields.require(name, "feature", FEATURE_KINDS)
    for param, taken in (
        ("labelCol", spec.label),
        *((role.param, own) for role, own in spec.roles.items()),
    ):
        if key(taken) == key(name):
            raise InputError(f"{name!r} is the model's {param}, so it cannot be a feature too.")
    if fitted.target.honest_share and fitted.used_features:
        raise InputError(
            f"With {name!r}, other rows would be set aside, and some of those have chosen this "
            "tree's tests. Fit again with that column, and then split on it."
        )
    if in_groups and field.kind == NUMBER:
        params.setParams(categoricalCols=[*spec.categorical, field.name])
    params.setParams(excludeCols=[each for each in spec.excluded if key(each) != key(name)])
    if spec.features is not None:
        params.setParams(featureCols=list(dict.fromkeys([*spec.features, field.name])))
    column = _as_feature(table, field, data_config(params).columns)
    [column] = with_missing_codes(replace(schema, features=(column,)), fitted.reading).features
    return fitted.with_feature(column, fields.time_zone([column]))


def _as_feature(table: AnyTable, field: Field, spec: ColumnSpec) -> Column:
    """As a fit would read it."""
    if isinstance(table, Dataset):
        features = table._open().encoder.features
        return next((each for each in features if each.name == field.name), column_of(field, False))
    with backend_for(table) as backend:
        fields = backend.fields
        is_coded = fields.name_key(field.name) in map(fields.name_key, spec.categorical)
        column = column_of(field, is_coded or field.is_categorical)
        if field.kind == TEXT and not exact_texts(fields, spec, [column]):
            take_as_values(backend, [field.name])
            column = column_of(fields.find(field.name, "feature"), False)
        return with_orders((column,), fields, replace(spec, ordered=None))[0]
