"""What an edit of a fitted model starts from, and what the new model keeps of the old one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._backends.choosing import fields_of
from .._data.fields import AnyTable, ColumnSpec, Fields
from .._data.roles import MARK, ROLES, SPLIT_ROLES
from .._errors import InputError, first_few, warn, without_warnings
from .._model.fitted import Fitted, FittedFromTrees
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.origin import Kind
from .._training.config import FitConfig
from .._training.known_columns import KnownColumns
from .._training.training_set import TrainingSet, prepare
from .._words import counted
from .checked_params import HasParams
from .configs import data_config, fit_config
from .dataset import Dataset, ParamsOwner, for_table, opened_as

Edited = TypeVar("Edited", bound=Fitted)

# A Dataset decides these. Which columns are features, and of what kind, is the model's matter.
_OF_THE_ROWS = ("labelCol", "maxBins", "minCategoryWeight", *(role.param for role in ROLES))
_OF_THE_FEATURES = ("labelCol", "featureCols", "featuresCol", "categoricalCols", "orderedCols")


class Edit(NamedTuple):
    training: TrainingSet
    known: KnownColumns


def params_for_table(params: ParamsOwner, table: AnyTable) -> ParamsOwner:
    return for_table(params, table, _OF_THE_ROWS)


def check_growth_params(own: HasParams, given: Mapping[str, Any], fitted: Fitted) -> None:
    """Refuse those that the tree's tests depend on."""
    changed = own.copy().setParams(**given)
    fixed = [*_OF_THE_FEATURES, *(["monotone"] if fitted.used_features else [])]
    for name in fixed:
        if changed._value(name) != own._value(name):
            raise InputError(
                f"{name} is {own._value(name)!r}, and growing the tree cannot change that. Set it "
                "on an estimator, and fit again."
            )
    for column in fitted.schema.features:
        if column.name in changed._value("excludeCols"):
            raise InputError(
                f"{column.name!r} is a feature of the tree, and growing the tree cannot change "
                "that. Set excludeCols on an estimator, and fit again."
            )


def growing_config(params: HasParams, fitted: Fitted) -> FitConfig:
    """A tree that is part of an ensemble is edited as a single one."""
    family = fitted.origin.family
    if isinstance(fitted, FittedTree):
        family = family._replace(kind=Kind.TREE)
    return fit_config(params, family, type(fitted.target))


def counting_config(params: HasParams, fitted: Fitted) -> FitConfig:
    """For an edit that grows nothing. Rows are held out only if the model's own were."""
    with without_warnings():  # The fit gave them.
        config = growing_config(params, fitted)
    if not isinstance(fitted, FittedFromTrees):
        return config
    draws_held_out = fitted.has_held_out_errors and not params._value("validationIndicatorCol")
    fraction = params._value("validationFraction") if draws_held_out else 0.0
    return replace(config, growth=replace(config.growth, validation_fraction=fraction))


@contextmanager
def editing(
    fitted: Fitted, params: HasParams, config: FitConfig, table: AnyTable, adds_values: bool
) -> Iterator[Edit]:
    """The table's rows, with the model's features. See `KnownColumns` for `adds_values`."""
    fields = table._open().backend.fields if isinstance(table, Dataset) else fields_of(table)
    if isinstance(table, Dataset) and fitted.schema.has_missing_codes:
        table = table._table  # The Dataset has taken the model's codes for values.
    reading = data_config(params)
    columns = _present(reading.columns, fields, config)
    known = KnownColumns(fitted, fields, columns)
    reading = replace(reading, columns=columns, schema=known.to_read())
    with opened_as(table, reading, fitted.target.stats_kind) as (encoded, progress):
        most_values = max(reading.max_categories, encoded.config.max_categories)
        with_known = known.applied_to(encoded, adds_values, most_values)
        yield Edit(prepare(with_known, config.growth, progress), known)


def succeeding(new: Edited, old: Fitted) -> Edited:
    """The edited model, with all that it keeps of the old one. It warns of what a user may miss."""
    has_same_classes = new.schema.classes == old.schema.classes
    if not has_same_classes:
        added = [value for value in new.schema.classes if value not in old.schema.classes]
        warn(f"The model now also predicts {first_few(added, 5)}, which it did not know.")
    _warn_of_empty_leaves(new)
    origin = new.origin._replace(
        learner=old.origin.learner, family=old.origin.family, is_refitted=old.origin.is_refitted
    )
    if has_same_classes and new.target.explained_column == old.target.explained_column:
        new = new.showing_class_of(old)
    return replace(new.without_rare_values(), origin=origin, reading=old.reading)


def _present(columns: ColumnSpec, fields: Fields, config: FitConfig) -> ColumnSpec:
    """Without the columns that only say which rows are held out, unless rows must be."""
    if config.growth.validation_fraction:
        return columns
    roles = {
        role: name
        for role, name in columns.roles.items()
        if name in fields or role not in (MARK, *SPLIT_ROLES)
    }
    return replace(columns, roles=roles)


def _warn_of_empty_leaves(fitted: Fitted) -> None:
    if empty := _empty_leaves_in_words(fitted):
        is_rule_set = isinstance(fitted, FittedRules)
        estimate = "the estimate of all rows" if is_rule_set else "its parent's estimate"
        warn(f"No row of the table reaches {empty}. Each takes {estimate}.")


def _empty_leaves_in_words(fitted: Fitted) -> str | None:
    if isinstance(fitted, FittedEnsemble):
        nodes = np.concatenate([tree.nodes for tree in fitted.trees])
        count = int(np.count_nonzero((nodes["feature"] < 0) & (nodes["weight"] == 0)))
        return counted(count, "leaf", "leaves") if count else None
    assert isinstance(fitted, FittedLeaves)
    ids, nouns = fitted.leaf_ids[fitted.weights[fitted.leaf_ids] == 0].tolist(), ("leaf", "leaves")
    if isinstance(fitted, FittedRules):
        ids, nouns = [rule for rule in ids if rule != fitted.default_rule], ("rule", "rules")
    return f"{counted(len(ids), *nouns)} ({first_few(ids, 10)})" if ids else None
