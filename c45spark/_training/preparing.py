"""Making a training set: drawing its rows, scaling their weights and setting up its learner."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._algorithm.bagging import features_per_node
from .._algorithm.jit import Array
from .._algorithm.learner import Learner, describe_features
from .._algorithm.settings import Settings, weighs_noise, weight_step_for
from .._data.blocks import Block
from .._data.features import complete_label
from .._data.fields import feature_index
from .._data.row_reader import RowReader
from .._data.row_splits import ALL_ROWS, MARKED_ROWS, Purpose, RowFilter, RowSet, RowSplit
from .._data.weights import WeightRange, scale_for
from .._errors import InputError
from .._model.origin import Kind
from .._schema.columns import BOOLEAN, Schema
from .._schema.roles import EXPOSURE, GROUP, MARK
from .._targets.class_params import class_factors, cost_factors, cost_table
from .._targets.target import Setup, Target
from .config import GrowthConfig
from .encoded_table import EncodedTable
from .progress import Progress
from .reading import all_held_out
from .training_set import TrainingSet

_MOST_ROWS_SHARED_EXACTLY, _LARGE_MIN_FRAGMENT = 50_000, 0.25
_LEEWAY_OF_DISPERSION = 2  # Some nodes are noisier than the table.
_MOST_BAGGED = 4  # A bag may weigh more than the table.


class _Counted(NamedTuple):
    rows: int
    counted_rows: int
    held_out_rows: int
    weights: Array  # Of each class, or else of all rows.


def prepare(
    table: EncodedTable, config: GrowthConfig, progress: Progress, row_set: RowSet = ALL_ROWS
) -> TrainingSet:
    label, table_totals = complete_label(
        table.layout,
        table.profile,
        config.target.stats_kind,
        table.declares_classes,
        table.known_label,
    )
    encoder, target = table.encoder, config.target.of(label, _setup(table, config))
    schema = replace(
        table.layout.schema, features=encoder.features, label=label, left_out=encoder.left_out
    )
    growing = to_tally = row_set
    if config.honest_share:
        growing, to_tally = row_set.hold_out(Purpose.HONESTY, config.seed, config.honest_share)
    split = _validation_split(table, config, growing)
    table = table.drawing(split.training)
    reader = table.reader(label, split.training)
    held_out = table.filter_for(split.held_out)
    counted = _Counted(table.rows, table.profile.rows, table.profile.held_out_rows, table_totals)
    if split.training.draws:
        counted = _count_drawn_rows(table, config, reader, held_out, len(table_totals))
    if config.validation_fraction and not counted.held_out_rows:
        raise InputError(
            "No row was held out, so there is nothing to prune or stop by. Raise "
            "validationFraction, or mark some rows in validationIndicatorCol."
        )

    min_fragment = _min_fragment(schema, config, counted.rows)
    needs_keys = config.is_forest or min_fragment > 0
    samples_weights = config.kind is Kind.RULES and table.layout.is_weighted
    if (needs_keys or samples_weights) and table is not table.for_draws:
        return prepare(table.for_draws, config, progress, row_set)

    weights = table.profile.weights
    weights.check_size(_source_of_weights(table))
    factors = class_factors(config.class_weights, label, counted.weights)
    unit = weights.greatest * factors.max()
    scale = scale_for(float(counted.weights @ factors), counted.counted_rows, unit)
    if config.boosted_costs is not None:
        costs = cost_table(config.boosted_costs, label, table.known_classes)
        factors = factors * cost_factors(costs, counted.weights * factors)
    plain_scale = scale_for(float(counted.weights.sum()), counted.counted_rows, weights.greatest)
    settings = _weighed_settings(table, config, counted.weights, factors * scale)._replace(
        min_fragment=min_fragment,
        bagged=config.is_forest,
        most_dispersion=float(f"{_LEEWAY_OF_DISPERSION * table.profile.dispersion * scale:.6g}"),
        # The price of many features is the same for every test, so it only serves to stop growth.
        feature_count=len(schema.features) if config.settings.cuts_must_gain else 1,
        features_per_node=features_per_node(config.feature_subset, len(schema.features)),
    )
    settings = settings._replace(min_cases=settings.min_cases * target.rows_for_one)
    reader = replace(
        reader,
        gives_keys=needs_keys,
        draws_groups=config.is_forest and GROUP in table.layout.roles,
        gives_singles=weighs_noise(settings) and table.layout.has_uneven_rows,
        encoded=target.encoded,
        class_factors=factors,
        weight_scale=scale,
        weight_step=settings.weight_step,
    )

    directions = _monotone_directions(table, config, target, table_totals)
    ranked = _ranked_features(schema, config, directions)
    categories = [
        0 if feature in ranked else column.code_count
        for feature, column in enumerate(schema.features)
    ]
    features = describe_features(categories, counted.counted_rows, settings)
    features["direction"] = directions
    for number, excluded in enumerate(config.exclusions):
        features["excluded_by"][list(excluded)] |= np.uint64(1 << number)
    return TrainingSet(
        table=table,
        config=config,
        progress=progress,
        schema=schema,
        target=target,
        reader=reader,
        held_out=held_out,
        to_tally=table.filter_for(to_tally),
        whole=table.filter_for(row_set),
        rows=counted.rows,
        counted_rows=counted.counted_rows,
        held_out_rows=counted.held_out_rows,
        table_totals=table_totals,
        class_totals=counted.weights * factors * scale,
        class_factors=None if (factors == 1).all() else factors * scale / plain_scale,
        learner=Learner(features, target.width, settings),
        ranked=ranked,
    )


def too_few_to_be_honest() -> InputError:
    return InputError(
        "The table has too few different rows to choose the tests on some, and measure the leaves "
        "on the others. Use more rows."
    )


def _setup(table: EncodedTable, config: GrowthConfig) -> Setup:
    profile, layout = table.profile, table.layout
    setup = config.setup._replace(roles={role: each.name for role, each in layout.roles.items()})
    if not layout.arms:
        return setup
    # The last bits of a sum depend on the order of the rows.
    share, mean = (
        float(f"{total / profile.weights.total:.11g}")
        for total in (profile.treated_weight, profile.label_total)
    )
    labels = profile.distinct[-1]
    is_yes_or_no = labels is not None and set(labels.tolist()) <= {0, 1}
    return setup._replace(
        arms=layout.arms, treated_share=share, label_mean=mean, has_two_outcomes=is_yes_or_no
    )


def _validation_split(table: EncodedTable, config: GrowthConfig, row_set: RowSet) -> RowSplit:
    if config.validation_fraction and MARK not in table.layout.roles:
        return row_set.hold_out(Purpose.VALIDATION, config.seed, config.validation_fraction)
    return RowSplit(row_set, MARKED_ROWS)


def _count_drawn_rows(
    table: EncodedTable, config: GrowthConfig, reader: RowReader, held_out: RowFilter, classes: int
) -> _Counted:
    layout = table.layout

    def count(blocks: Iterator[Block]) -> _Counted:
        rows, counted_rows, held_out_rows, totals = 0, 0, 0, np.zeros(classes)
        for whole in blocks:
            block = whole.labels_only(layout)
            chosen = reader.block(block)
            targets, weights = reader.labels(chosen)
            labels = targets.astype(np.intp) if classes > 1 else np.zeros(len(targets), np.intp)
            totals += np.bincount(labels, weights, classes)
            rows += len(weights)
            counted_rows += int(chosen.counts.sum())
            if (drawn := held_out.chosen(block)) is not None:
                held_out_rows += len(drawn)
        return _Counted(rows, counted_rows, held_out_rows, totals)

    def merge(one: _Counted, other: _Counted) -> _Counted:
        return _Counted(*map(operator.add, one, other))

    blocks = table.blocks
    if table.rows > table.task_rows and config.kind is not Kind.RULES:  # Growth needs the bins too.
        blocks = table.binned(config.settings.round_thresholds).map_contents(lambda own: own.labels)
    counted = table.sum(blocks, count, merge, 8 * classes)
    if counted.rows == 0:
        raise too_few_to_be_honest() if config.honest_share else all_held_out()
    return (
        counted if held_out.ranges else counted._replace(held_out_rows=table.profile.held_out_rows)
    )


def _source_of_weights(table: EncodedTable) -> str:
    roles = table.layout.roles
    name = table.layout.weight_name or (EXPOSURE in roles and roles[EXPOSURE].name)
    return f"in {name!r}" if name else "of the classes"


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


def _monotone_directions(
    table: EncodedTable, config: GrowthConfig, target: Target, totals: Array
) -> tuple[int, ...]:
    """1 or -1 where the last class's probability, or the mean, must rise or fall. Otherwise 0."""
    features = table.encoder.features
    directions = [0] * len(features)
    if not config.monotone:
        return tuple(directions)
    sign = target.with_params({"positiveClass": config.monotone_class}, totals).monotone_sign()
    for name, direction in config.monotone.items():
        index = feature_index(features, table.backend.fields, name, "monotone")
        column = features[index]
        if direction and column.is_categorical and not (column.ordered or column.kind == BOOLEAN):
            raise InputError(
                f"monotone names {name!r}, whose values have no order. List them in orderedCols."
            )
        directions[index] = sign * direction
    return tuple(directions)


def _ranked_features(
    schema: Schema, config: GrowthConfig, directions: tuple[int, ...]
) -> dict[int, int]:
    ranked = {}
    for feature, column in enumerate(schema.features):
        has_order = (column.ordered and config.uses_order) or directions[feature]
        if column.code_count and has_order:
            ranked[feature] = column.code_count
    return ranked
