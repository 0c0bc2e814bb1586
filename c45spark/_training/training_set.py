"""One fit's rows of a table, with their weights and their learner, and the passes over them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._algorithm.boosting import Trial
from .._algorithm.growing.bins import Bins
from .._algorithm.jit import Array
from .._algorithm.learner import Learner, Pruning
from .._algorithm.routing import Rows
from .._algorithm.tree import Tree
from .._backends.interface import Backend, Content, Merge, Partitions, Result, add_arrays
from .._data.blocks import BinnedBlock, Block
from .._data.row_reader import RowReader
from .._data.row_splits import RowFilter
from .._model.fitted import ModelFields, TreeFields
from .._model.origin import Origin
from .._schema.columns import Schema
from .._targets.target import Target
from .._version import __version__
from .config import FitConfig, GrowthConfig
from .encoded_table import EncodedTable
from .progress import Progress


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
            "exclusions": self.config.exclusions,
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
