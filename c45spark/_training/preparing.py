"""From a table and a config to a training set: its rows, their weights, and the learner."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._algorithm.bagging import features_per_node
from .._algorithm.jit import Array
from .._algorithm.learner import Learner, describe_features
from .._algorithm.settings import Settings, weight_step_for
from .._data.blocks import Block
from .._data.completing import complete_label
from .._data.row_reader import RowReader
from .._data.row_splits import ALL_ROWS, MARKED_ROWS, Purpose, RowFilter, RowSet, RowSplit
from .._data.weights import WeightRange, scale_for
from .._errors import InputError
from .._model.classes import class_factors, cost_factors, cost_table
from .._model.schema import Schema
from .config import GrowthConfig
from .encoded_table import EncodedTable, all_held_out
from .monotone import monotone_directions
from .progress import Progress
from .training_set import TrainingSet

_MOST_ROWS_SHARED_EXACTLY, _LARGE_MIN_FRAGMENT = 50_000, 0.25
_MOST_BAGGED = 4  # A bag may weigh more than the table.


class _Counted(NamedTuple):
    rows: int
    held_out_rows: int
    weights: Array  # Of each class, or of all rows for regression.


def prepare(
    table: EncodedTable, config: GrowthConfig, progress: Progress, row_set: RowSet = ALL_ROWS
) -> TrainingSet:
    label, table_totals = complete_label(
        table.layout, table.profile, config.regression, table.declares_classes, table.known_classes
    )
    encoder = table.encoder
    schema = replace(
        table.layout.schema, features=encoder.features, label=label, left_out=encoder.left_out
    )
    split = _validation_split(table, config, row_set)
    reader = table.reader(label, split.training)
    held_out = table.filter_for(split.held_out)
    counted = _Counted(table.rows, table.held_out_rows, table_totals)
    if split.training.draws:
        counted = _count_drawn_rows(table, reader, held_out, len(table_totals))
    if config.validation_fraction and not counted.held_out_rows:
        raise InputError(
            "No row was held out, so there is nothing to prune or stop by. Raise "
            "validationFraction, or mark some rows in validationIndicatorCol."
        )

    table.profile.weights.check_size(_source_of_weights(table))
    factors = class_factors(config.class_weights, label, counted.weights)
    scale = scale_for(float(counted.weights @ factors), counted.rows)
    if config.boosted_costs is not None:
        costs = cost_table(config.boosted_costs, label, table.known_classes)
        factors = factors * cost_factors(costs, counted.weights * factors)
    plain_scale = scale_for(float(counted.weights.sum()), counted.rows)
    settings = _weighed_settings(table, config, counted.weights, factors * scale)._replace(
        min_fragment=_min_fragment(schema, config, counted.rows),
        bagged=config.is_forest,
        features_per_node=features_per_node(config.feature_subset, len(schema.features)),
    )
    needs_keys = settings.bagged or settings.min_fragment > 0
    if needs_keys:
        table.number_copies()
    reader = replace(
        reader,
        gives_keys=needs_keys,
        class_factors=factors,
        weight_scale=scale,
        weight_step=settings.weight_step,
    )

    directions = monotone_directions(schema, table.backend.fields, config)
    ranked = _ranked_features(schema, config, directions)
    categories = [
        0 if feature in ranked else column.code_count
        for feature, column in enumerate(schema.features)
    ]
    features = describe_features(categories, counted.rows, settings)
    features["direction"] = directions
    return TrainingSet(
        table=table,
        config=config,
        progress=progress,
        schema=schema,
        reader=reader,
        held_out=held_out,
        rows=counted.rows,
        held_out_rows=counted.held_out_rows,
        table_totals=table_totals,
        class_totals=counted.weights * factors * scale,
        class_factors=None if (factors == 1).all() else factors * scale / plain_scale,
        learner=Learner(features, len(label.categories) or 2, settings),
        ranked=ranked,
    )


def _validation_split(table: EncodedTable, config: GrowthConfig, row_set: RowSet) -> RowSplit:
    if config.validation_fraction and not table.config.columns.indicator:
        return row_set.hold_out(Purpose.VALIDATION, config.seed, config.validation_fraction)
    return RowSplit(row_set, MARKED_ROWS)


def _count_drawn_rows(
    table: EncodedTable, reader: RowReader, held_out: RowFilter, classes: int
) -> _Counted:
    layout = table.layout

    def count(blocks: Iterator[Block]) -> _Counted:
        rows, held_out_rows, totals = 0, 0, np.zeros(classes)
        for whole in blocks:
            block = whole.labels_only(layout)
            targets, weights = reader.labels(reader.block(block))
            labels = targets.astype(np.intp) if classes > 1 else np.zeros(len(targets), np.intp)
            totals += np.bincount(labels, weights, classes)
            rows += len(weights)
            if (drawn := held_out.chosen(block)) is not None:
                held_out_rows += len(drawn)
        return _Counted(rows, held_out_rows, totals)

    def merge(one: _Counted, other: _Counted) -> _Counted:
        return _Counted(*map(operator.add, one, other))

    counted = table.sum(table.blocks, count, merge, 8 * classes)
    if counted.rows == 0:
        raise all_held_out()
    return counted if held_out.ranges else counted._replace(held_out_rows=table.held_out_rows)


def _source_of_weights(table: EncodedTable) -> str:
    return f"in {table.layout.weight!r}" if table.layout.weight else "of the classes"


def _weighed_settings(
    table: EncodedTable, config: GrowthConfig, weights: Array, factors: Array
) -> Settings:
    """The config's settings, with those that depend on the weights."""
    found, source = table.profile.weights, _source_of_weights(table)
    total, lightest = float(weights @ factors), float(found.least * factors.min())
    WeightRange(total, lightest, found.greatest * factors.max()).check_size(source)
    step = weight_step_for(total * _MOST_BAGGED if config.is_forest else total)
    found.check_spread(step / factors.min(), source)
    settings = config.settings._replace(
        weight_step=step, min_branch_weight=config.min_weight_fraction * total
    )
    if config.counts_rows and settings.min_cases == 1:
        settings = settings._replace(min_cases=lightest)
    return settings


def _min_fragment(schema: Schema, config: GrowthConfig, rows: int) -> float:
    has_gaps = any(column.missing_rate for column in schema.features)
    if config.settings.learned_missing or not has_gaps:
        return 0.0
    if config.min_fragment is not None:
        return config.min_fragment
    return _LARGE_MIN_FRAGMENT if rows > _MOST_ROWS_SHARED_EXACTLY else 0.0


def _ranked_features(
    schema: Schema, config: GrowthConfig, directions: tuple[int, ...]
) -> dict[int, int]:
    ranked = {}
    for feature, column in enumerate(schema.features):
        has_order = (column.ordered and config.uses_order) or directions[feature]
        if column.code_count and has_order:
            ranked[feature] = column.code_count
    return ranked
