"""What an edit of a fitted model starts from, and what the new model keeps of the old one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.tree import nodes_under
from .._backends.choosing import backend_for
from .._data.fields import AnyTable, ColumnSpec, Fields
from .._data.row_splits import ALL_ROWS, RowSet
from .._errors import InputError, first_few, warn, without_warnings
from .._measuring.one_pass import Side, TableRows, roles_in
from .._model.branches import NO_EXCLUSIONS
from .._model.fitted import AnyFitted, Fitted, FittedFromTrees
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.origin import Kind
from .._model.renewing import with_kept_estimates, with_kept_rates
from .._schema.roles import COUNT, GROUP, MARK, ROLES, SPLIT_ROLES, TARGET_ROLES, WEIGHT
from .._training.config import FitConfig
from .._training.known_columns import KnownColumns
from .._training.preparing import prepare
from .._training.recalibrating import calibrated_again
from .._training.tallying import has_rows_of
from .._training.training_set import TrainingSet
from .._words import counted
from .checked_params import HasParams
from .configs import data_config, fit_config, named_roles
from .dataset import Dataset, ParamsOwner, fields_in, for_table, opened_as

# A Dataset decides these. Which columns are features, and of what kind, is the model's matter.
_OF_THE_ROWS = (
    *("labelCol", "maxBins", "minCategoryWeight", "gap", "control", "treatment"),
    *(role.param for role in ROLES),
)
_OF_THE_TARGET = ("quantiles", "control", "treatment", *(role.param for role in TARGET_ROLES))
_OF_THE_FEATURES = ("labelCol", "featureCols", "featuresCol", "categoricalCols", "orderedCols")


class Edit(NamedTuple):
    training: TrainingSet
    known: KnownColumns


def params_for_table(params: ParamsOwner, table: AnyTable) -> ParamsOwner:
    own = for_table(params, table, _OF_THE_ROWS)
    if own._values().get("exposureCol") != params._values().get("exposureCol"):
        raise InputError("The Dataset has an exposureCol, but the model predicts no rate.")
    return own


def check_growth_params(own: HasParams, given: Mapping[str, Any], fitted: Fitted) -> None:
    """Refuse those that the tree's tests depend on."""
    changed = own.copy().setParams(**given)
    fixed = [*_OF_THE_FEATURES, *(["monotone"] if fitted.used_features else [])]
    fixed += filter(own.hasParam, _OF_THE_TARGET)
    fixed += ["seed"] if fitted.target.honest_share else []  # It decides which rows are honest.
    for name in fixed:
        if changed._value(name) != own._value(name):
            raise InputError(
                f"{name} is {own._value(name)!r}, and growing the tree cannot change that. Set it "
                "on an estimator, and fit again."
            )


def growing_config(params: HasParams, fitted: Fitted) -> FitConfig:
    """A tree that is part of an ensemble is edited as a single one."""
    family = fitted.origin.family
    exclusions = NO_EXCLUSIONS
    if isinstance(fitted, FittedTree):
        family, exclusions = family._replace(kind=Kind.TREE), fitted.exclusions
    config = fit_config(params, family, type(fitted.target))
    setup = config.growth.setup._replace(positive_class=fitted.target.positive_class)
    return replace(config, growth=replace(config.growth, setup=setup, exclusions=exclusions))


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
    fields = fields_in(table)
    if isinstance(table, Dataset) and fitted.schema.has_missing_codes:
        table = table._table  # The Dataset has taken the model's codes for values.
    reading = data_config(params)
    columns = _present(reading.columns, fields, config)
    known = KnownColumns(fitted, fields, columns, adds_values)
    reading = replace(
        reading, columns=columns, schema=known.to_read(), arms=fitted.target.compared_arms
    )
    with opened_as(table, reading, fitted.target.stats_kind) as (encoded, progress):
        most_values = max(reading.max_categories, encoded.config.max_categories)
        with_known = known.applied_to(encoded, most_values)
        growth = config.growth
        # A refit chooses no test, so all of a new table's rows are honest.
        if growth.honest_share and not (adds_values or has_rows_of(encoded.marks, fitted.origin)):
            growth = replace(growth, honest_share=0.0)
        yield Edit(prepare(with_known, growth, progress), known)


def edited(
    old: Fitted,
    params: HasParams,
    config: FitConfig,
    table: AnyTable,
    change: Callable[[TrainingSet, KnownColumns], AnyFitted],
    adds_values: bool = True,
    cut: int | None = None,
    moved: int | None = None,
) -> AnyFitted:
    """What `change` makes of the table's rows, with all that it keeps of the old model.

    Nodes must keep their ids, once all that is below the node `cut` has gone. The leaves below
    the node `moved` now stand for other rows, so they keep no earlier estimate.
    """
    earlier = old.cut_at(cut) if cut is not None and isinstance(old, FittedTree) else old
    changed = np.empty(0, int)
    if moved is not None and isinstance(old, FittedTree):
        changed = nodes_under(old.tree, moved)
    with editing(old, params, config, table, adds_values) as (training, known):

        def on_rows(row_set: RowSet) -> AnyFitted:
            own = training
            if row_set != ALL_ROWS:
                own = prepare(training.table, config.growth, training.progress, row_set)
            return _succeeding(change(own, known), earlier, own.learner.settings.min_cases, changed)

        new = on_rows(ALL_ROWS)
        _warn_of_thin_leaves(new)
        if not old.is_calibrated:
            return new
        weight = old.origin.calibration_weight
        with without_warnings(), ExitStack() as resources:
            rows = None
            if weight != training.table.layout.weight_name and not isinstance(table, Dataset):
                backend = resources.enter_context(backend_for(table))
                asked = {WEIGHT: weight or "", COUNT: None, GROUP: None}
                side = Side(new, replace(new.schema.label, name=params._value("labelCol")))
                rows = TableRows(
                    backend, [side], roles_in(backend.fields, named_roles(params), asked)
                )
            return with_kept_rates(calibrated_again(new, old, on_rows, training, rows), earlier)


def _succeeding(new: AnyFitted, old: Fitted, least_rows: float, changed: Array) -> AnyFitted:
    has_same_classes = new.schema.classes == old.schema.classes
    if not has_same_classes:
        added = [value for value in new.schema.classes if value not in old.schema.classes]
        warn(f"The model now also predicts {first_few(added, 5)}, which it did not know.")
    origin = new.origin._replace(
        learner=old.origin.learner, family=old.origin.family, is_refitted=old.origin.is_refitted
    )
    origin = origin._replace(marks=sorted({*old.origin.marks, *origin.marks}))
    if has_same_classes and new.target.explained_column == old.target.explained_column:
        new = new.showing_class_of(old)
    new = with_kept_estimates(new, old, least_rows, changed)
    return replace(new.without_rare_values(), origin=origin, reading=old.reading)


def _present(columns: ColumnSpec, fields: Fields, config: FitConfig) -> ColumnSpec:
    """A table may lack counts, and what says which rows are held out, unless rows must be."""
    optional = (COUNT,) if config.growth.validation_fraction else (COUNT, MARK, *SPLIT_ROLES)
    roles = {
        role: name for role, name in columns.roles.items() if name in fields or role not in optional
    }
    return replace(columns, roles=roles)


def _warn_of_thin_leaves(fitted: Fitted) -> None:
    if isinstance(fitted, FittedEnsemble):
        nodes = np.concatenate([tree.nodes for tree in fitted.trees])
        empty = np.flatnonzero((nodes["feature"] < 0) & (nodes["weight"] == 0))
    else:
        assert isinstance(fitted, FittedLeaves)
        empty = fitted.leaf_ids[fitted.weights[fitted.leaf_ids] == 0]
    if fitted.kept:
        empty = np.setdiff1d(empty, fitted.kept.leaves)
        warn(
            f"The table has too few rows for {_leaves_in_words(fitted, fitted.kept.leaves)}. Each "
            "keeps its earlier estimate, and is marked as not renewed."
        )
    estimate = "its parent's estimate"
    if isinstance(fitted, FittedRules):
        empty, estimate = empty[empty != fitted.default_rule], "the estimate of all rows"
    if len(empty):
        warn(
            f"No row of the table reaches {_leaves_in_words(fitted, empty)}. Each takes {estimate}."
        )


def _leaves_in_words(fitted: Fitted, ids: Array) -> str:
    nouns = ("rule", "rules") if isinstance(fitted, FittedRules) else ("leaf", "leaves")
    text = counted(len(ids), *nouns)
    return text if isinstance(fitted, FittedEnsemble) else f"{text} ({first_few(ids.tolist(), 10)})"
