"""One fit's rows of a table, with their weights and their learner, and the passes over them."""

import operator
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._algorithm.bagging import features_per_node
from .._algorithm.boosting import Trial
from .._algorithm.growing.bins import Bins
from .._algorithm.jit import Array
from .._algorithm.learner import Learner, Pruning, describe_features
from .._algorithm.routing import Rows
from .._algorithm.settings import Settings, weighs_noise, weight_step_for
from .._algorithm.tree import Tree
from .._backends.interface import Backend, Content, Merge, Partitions, Result, add_arrays
from .._data.blocks import BinnedBlock, Block
from .._data.features import complete_label
from .._data.fields import feature_index
from .._data.row_reader import RowReader
from .._data.row_splits import ALL_ROWS, MARKED_ROWS, Purpose, RowFilter, RowSet, RowSplit
from .._data.weights import WeightRange, scale_for
from .._errors import InputError
from .._model.fitted import ModelFields, TreeFields
from .._model.origin import Kind, Origin
from .._schema.columns import BOOLEAN, Schema
from .._schema.roles import EXPOSURE, GROUP, MARK
from .._targets.class_params import class_factors, cost_factors, cost_table
from .._targets.target import Setup, Target
from .._version import __version__
from .config import FitConfig, GrowthConfig
from .encoded_table import EncodedTable
from .progress import Progress
from .reading import all_held_out


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    table: EncodedTable
    config: GrowthConfig
    progress: Progress
    schema: Schema
    target: Target  # Still without its params, which each fit has of its own.
    reader: RowReader
    held_out: RowFilter
    to_tally: RowFilter
    whole: RowFilter  # Those that grow the tree, prune it or fill the tally.
    rows: int  # That the blocks hold.
    counted_rows: int  # That those stand for. The weights add up to this.
    held_out_rows: int
    table_totals: Array  # Each class's weight in the whole table.
    class_totals: Array  # Each class's weight as the learner sees it.
    class_factors: Array | None  # By how much that exceeds its own weight, if classes are weighted.
    learner: Learner
    ranked: dict[int, int]  # The categorical features that are cut by rank, and how many codes.
    finer_bins: Bins | None = None  # Once growth has searched inside some of the table's.
    own_binned: Partitions[BinnedBlock] | None = None  # If the table's own lack something.
    top: Tree | None = None  # Its open nodes are grown. None stands for a fresh root.

    @property
    def backend(self) -> Backend:
        return self.table.backend

    @cached_property
    def bins(self) -> Bins:
        bins = self.finer_bins or self._table_bins
        return bins if self.top is None else bins.with_cuts_of(self.top)

    @cached_property
    def _table_bins(self) -> Bins:
        bins = self.table.bins(self.config.settings.round_thresholds)
        edges = list(bins.edges)
        for feature, code_count in self.ranked.items():
            edges[feature] = np.arange(float(code_count))
        return replace(bins, features=self.learner.features, edges=edges)

    @property
    def binned(self) -> Partitions[BinnedBlock]:
        return self.own_binned or self.table.binned(self.config.settings.round_thresholds)

    @property
    def local_rows(self) -> int:
        return self.table.task_rows if self.config.local_rows is None else self.config.local_rows

    @property
    def is_exact(self) -> bool:
        """Whether one task grows the whole tree, and sets its thresholds."""
        config = self.config
        is_one_whole_tree = self.top is None and not (config.best_first or config.is_forest)
        return is_one_whole_tree and self.rows <= self.local_rows

    @property
    def finishes_on_bins(self) -> bool:
        """An ensemble's many trees cut a large table only at bins, which are small to shuffle."""
        return self.config.is_ensemble and (self.rows > self.local_rows or self.config.best_first)

    @property
    def finishing_learner(self) -> Learner:
        if not self.finishes_on_bins:
            return self.learner
        features = self.learner.features.copy()
        features["codes"] = np.maximum(self.bins.missing, 0)
        settings = self.learner.settings._replace(midpoints=True, round_thresholds=False)
        return replace(self.learner, features=features, settings=settings)

    def for_trees(self, numbers: range) -> "TrainingSet":
        """The same rows, for some of a forest's trees."""
        config = replace(self.config, tree_count=len(numbers), first_tree=numbers.start)
        return replace(self, config=config)

    def binned_again(self, kept: ExitStack) -> "TrainingSet":
        """With blocks that suit its bins and trials. `kept` holds them in place of earlier ones.

        They come from the table's own blocks, so no lineage grows.
        """
        bins, table = self.bins, self.table
        has_own_bins = bins.inner_cuts or bins.offsets[-1] > self._table_bins.offsets[-1]
        if not (has_own_bins or self.reader.trials):
            return self
        kept.close()
        is_round = self.config.settings.round_thresholds
        blocks = table.binned_by(bins) if has_own_bins else table.binned(is_round)
        if self.reader.trials:
            blocks = blocks.map_contents(self.reader.with_misses(bins))
        return replace(self, own_binned=blocks.keep(kept))

    def with_trial(self, trial: Trial, kept: ExitStack | None) -> "TrainingSet":
        """The same rows after one more trial of boosting.

        Without `kept`, binned rows serve one pass, and go down only the new tree.
        """
        after = replace(self, reader=replace(self.reader, trials=(*self.reader.trials, trial)))
        if not self.finishes_on_bins:
            return after
        if kept is not None:
            return after.binned_again(kept)
        blocks = self.binned.map_contents(after.reader.with_misses(self.bins))
        return replace(after, own_binned=blocks)

    def reweighted(self, factors: tuple[float, float]) -> "TrainingSet":
        """The same rows, once the newest trial has its factors."""
        *earlier, newest = self.reader.trials
        trials = (*earlier, newest._replace(factors=factors))
        return replace(self, reader=replace(self.reader, trials=trials))

    def model_fields(self, config: FitConfig) -> ModelFields:
        """What every kind of fitted model takes from the data and the config."""
        return ModelFields(
            schema=self.schema,
            target=self._target_for(config),
            profile=self.table.distributions,
            display_names=config.display_names,
            class_factors=self.class_factors,
            origin=Origin(__version__, rows=self.counted_rows, snapshot=self.table.snapshot),
        )

    def costs(self, config: FitConfig) -> Array | None:
        decision = self._target_for(config).decision
        return decision.costs if decision else None

    def _target_for(self, config: FitConfig) -> Target:
        earlier = self.table.known_classes
        return self.target.with_params(config.target_params, self.table_totals, earlier)

    def pruning(self, config: FitConfig) -> Pruning:
        """The config's, with its costs. Boosting has them in the rows' weights already."""
        costs = self.costs(config)
        if costs is None or self.config.boosted_costs is not None:
            return config.pruning
        return replace(config.pruning, costs=tuple(map(tuple, costs.tolist())))

    def tree_fields(self, config: FitConfig) -> TreeFields:
        """What a tree and an ensemble take."""
        return {
            **self.model_fields(config),
            "shrinkage": config.shrinkage,
            "directions": tuple(self.learner.features["direction"].tolist()),
            "criterion": self.learner.settings.criterion,
            "has_held_out_errors": self.held_out_rows > 0,
        }

    def sum_blocks(
        self, count: Callable[[Iterator[Block]], Result], merge: Merge[Result], size: float
    ) -> Result:
        """Merge each task's count of its rows. A count takes about `size` bytes."""
        reader = self.reader
        return self.table.sum(
            self.table.blocks, lambda blocks: count(map(reader.block, blocks)), merge, size
        )

    def sum_rows(self, count: Callable[[Iterator[Rows]], Array], size: float) -> Array:
        return self.table.sum_rows(self.reader, count, add_arrays, size)

    def sum_held_out(
        self, count: Callable[[Iterator[Rows]], Result], merge: Merge[Result], size: float
    ) -> Result:
        reader = replace(self.reader, row_filter=self.held_out, gives_keys=False, trials=())
        return self.table.sum_rows(reader, count, merge, size)

    def shuffle_for_finishing(
        self,
        count: int,
        partition: Callable[[Iterator[Rows]], Iterator[tuple[int, Content]]],
        apply: Callable[[int, list[Content]], Result],
        most_bytes: float,
    ) -> dict[int, Result]:
        """As the table's `shuffle_and_apply`, on the rows that the finishing learner reads."""
        table, reader = self.table, self.reader

        def partition_values(blocks: Iterator[Block]) -> Iterator[tuple[int, Content]]:
            return partition(map(reader.rows, blocks))

        def partition_bins(blocks: Iterator[BinnedBlock]) -> Iterator[tuple[int, Content]]:
            return partition(Rows(*reader.binned_rows(block)) for block in blocks)

        if self.finishes_on_bins:
            return table.shuffle_and_apply(self.binned, count, partition_bins, apply, most_bytes)
        return table.shuffle_and_apply(table.blocks, count, partition_values, apply, most_bytes)


_MOST_ROWS_SHARED_EXACTLY, _LARGE_MIN_FRAGMENT = 50_000, 0.25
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
        feature_count=len(schema.features),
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
