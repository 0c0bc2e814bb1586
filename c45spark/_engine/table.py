"""The training table: read once, kept in blocks, and passed over many times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from .._algorithm.growing.bins import Bins
from .._algorithm.growing.histograms import BinnedRows
from .._algorithm.jit import Array
from .._algorithm.learner import Learner, describe_features
from .._algorithm.routing import Rows
from .._algorithm.settings import Settings, quantum_for
from .._errors import InputError, warn
from .._model.classes import class_factors, cost_table
from .blocks import Block, Layout, pack
from .cluster import Cluster, Merge, fold, with_key
from .columns import choose_columns
from .encoding import Encoder, category_weights, complete_schema
from .expressions import is_whole
from .parcels import Parcel, changed_input
from .profile import HELD_OUT, PROFILE, TRAINING, Limits, Profile
from .progress import Report, progress
from .request import Request
from .tally import Tallied, Tally
from .weights import WeightRange

_LOCAL_ROWS, _LOCAL_CELLS = 250_000, 25_000_000
_LEAST_ROWS_OF_AN_ID = 10


@contextmanager
def training_table(data: DataFrame, request: Request) -> Iterator["TrainingTable"]:
    """Read the table, and free all that was kept of it on leaving."""
    with Cluster(data.sparkSession, request.scratch) as cluster, progress(cluster.spark) as report:
        yield TrainingTable(cluster, data, request, report)


class TrainingTable:
    def __init__(
        self, cluster: Cluster, table: DataFrame, request: Request, report: Report
    ) -> None:
        self.cluster, self.request, self.report = cluster, request, report
        schema = choose_columns(table, request.columns)
        report("reading the table")
        layout = Layout.of(schema, request.columns.weight)
        blank = Profile(layout, Limits(request.max_bins, request.max_categories), schema.regression)
        share = request.validation_fraction if request.pruning.needs_held_out_rows else 0.0
        packed = pack(table, schema, request.columns, share, request.seed)
        self._blocks = cluster.keep(cluster.read(packed, blank.scan))
        self.profile = self._gather_profile()
        _check_rows(self.profile, request)
        self.rows, self.held_out_rows = (tally.rows for tally in self.profile.tallies)
        self.schema, places = complete_schema(schema, self.profile, request)
        self.costs = cost_table(request.costs, self.schema.label)
        factors, settings = self._weigh()
        self.encoder = Encoder(self.schema, places, factors, settings.quantum)
        features = describe_features(
            [column.code_count for column in self.schema.features], self.rows, settings
        )
        self.learner = Learner(features, len(self.schema.classes) or 2, settings, request.pruning)

    @property
    def task_rows(self) -> int:
        """How many rows a task can take without strain."""
        return min(_LOCAL_ROWS, _LOCAL_CELLS // len(self.schema.features))

    @property
    def local_rows(self) -> int:
        return self.task_rows if self.request.local_rows is None else self.request.local_rows

    @cached_property
    def bins(self) -> Bins:
        edges, exact = [], []
        for column, place in zip(self.schema.features, self.encoder.places, strict=True):
            edges.append(np.empty(0) if column.is_categorical else self.profile.edges[place])
            exact.append(column.is_categorical or self.profile.distinct[place] is not None)
        return Bins(self.learner.features, edges, np.array(exact))

    def blocks(self, key: int = TRAINING) -> DataFrame:
        return with_key(self._blocks, key)

    @cached_property
    def binned(self) -> DataFrame:
        """Parcels of (tally, binned rows), about a quarter the size of the blocks."""
        encoder, bins = self.encoder, self.bins

        def to_bins(parcels: Iterator[Parcel]) -> Iterator[Parcel]:
            for _, block in parcels:
                yield Parcel(TRAINING, (Tally.of(block), BinnedRows.of(encoder.rows(block), bins)))

        return self.cluster.keep(self.cluster.apply(self.blocks(), to_bins))

    def sum_blocks(
        self,
        count: Callable[[Iterator[Block]], Any],
        merge: Merge,
        size: float,
        key: int = TRAINING,
    ) -> Any:
        """Merge each task's count of its blocks. A count takes about `size` bytes."""
        return self._sum(self.blocks(key), count, merge, size, key)

    def sum_rows(
        self, count: Callable[[Iterator[Rows]], Any], merge: Merge, size: float, key: int = TRAINING
    ) -> Any:
        encoder = self.encoder
        return self.sum_blocks(lambda blocks: count(map(encoder.rows, blocks)), merge, size, key)

    def sum_binned(self, count: Callable[[Iterator[BinnedRows]], Array], size: float) -> Array:
        return np.asarray(self._sum(self.binned, count, np.add, size, TRAINING))

    def check(self, tally: Tally, key: int = TRAINING) -> None:
        """A lost block is made again from the input, which need not be repeatable."""
        if tally != self.profile.tallies[key]:
            raise changed_input()

    def looks_like_id(self, feature: int) -> bool:
        column, place = self.schema.features[feature], self.encoder.places[feature]
        if self.rows < _LEAST_ROWS_OF_AN_ID:
            return False
        if column.is_categorical:
            return column.code_count >= max(0.5 * self.rows, _LEAST_ROWS_OF_AN_ID)
        dense = self.profile.highest[place] - self.profile.lowest[place] < 2 * self.rows
        named = column.name.lower().rpartition("_")[2] in ("id", "key") or column.name.endswith(
            ("Id", "ID")
        )
        return is_whole(column) and self.profile.all_different[place] and bool(dense or named)

    def _sum(
        self,
        parcels: DataFrame,
        count: Callable[[Iterator[Any]], Any],
        merge: Merge,
        size: float,
        key: int,
    ) -> Any:
        def task(incoming: Iterator[Parcel]) -> Iterator[Parcel]:
            blocks = Tallied(incoming)
            result = count(blocks)
            if blocks.seen.rows:
                yield Parcel(0, (blocks.seen, result))

        def merge_pairs(one: tuple[Tally, Any], other: tuple[Tally, Any]) -> tuple[Tally, Any]:
            return one[0].plus(other[0]), merge(one[1], other[1])

        counted = self.cluster.total(self.cluster.apply(parcels, task), merge_pairs, size)
        tally, result = counted or (Tally(), None)
        self.check(tally, key)
        return result

    def _gather_profile(self) -> Profile:
        def finish(parcels: Iterator[Parcel]) -> Iterator[Parcel]:
            profile = fold(parcels, Profile.merge)
            yield Parcel(PROFILE, profile and profile.finish())

        parts = self.cluster.merged(with_key(self._blocks, PROFILE), Profile.merge, at_most=16)
        results = list(self.cluster.collect(self.cluster.apply(parts.repartition(1), finish)))
        profile: Profile | None = results[0].content if results else None
        if profile is None:
            raise _empty_table(self.request)
        return profile

    def _weigh(self) -> tuple[Array, Settings]:
        """The classes' factors, and the settings that depend on the weights."""
        request, weights, factors = self.request, np.array([self.profile.weights.total]), np.ones(1)
        source = f"in {request.columns.weight!r}" if request.columns.weight else "of the classes"
        self.profile.weights.check_size(source)
        if not self.schema.regression:
            weights = np.array(list(category_weights(self.profile, -1).values()))
            factors = class_factors(request.class_weights, self.schema.label, weights)
        total = float(weights @ factors)
        lightest = float(self.profile.weights.least * factors.min())
        WeightRange(total, lightest, self.profile.weights.greatest * factors.max()).check_size(
            source
        )
        self.profile.weights.check_spread(quantum_for(total) / factors.min(), source)
        settings = request.settings._replace(
            quantum=quantum_for(total), min_branch_weight=request.min_weight_fraction * total
        )
        if request.counts_rows and settings.min_cases == 1:
            settings = settings._replace(min_cases=lightest)
        return factors, settings


def _check_rows(profile: Profile, request: Request) -> None:
    columns = request.columns
    if profile.tallies[TRAINING].rows == 0:
        if profile.tallies[HELD_OUT].rows:
            raise InputError(
                "Every row is held out. Check validationIndicatorCol and validationFraction."
            )
        if profile.weightless:
            raise InputError(f"Every weight in {columns.weight!r} is 0. Give some rows weight.")
        if profile.unlabelled:
            raise InputError(
                f"The label {columns.label!r} is missing in every row. Check labelCol."
            )
        raise _empty_table(request)
    if profile.unlabelled:
        warn(f"Skipped {profile.unlabelled:,} rows with no label in {columns.label!r}.")


def _empty_table(request: Request) -> InputError:
    return InputError(
        f"The table is empty: there are no rows from which to learn {request.columns.label!r}. "
        "Check the input and its filters."
    )
