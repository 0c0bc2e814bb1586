"""One fit's rows of a dataset, and the learner that their weights call for."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._algorithm.bagging import features_per_node
from .._algorithm.growing.bins import Bins
from .._algorithm.growing.histograms import BinnedRows
from .._algorithm.jit import Array
from .._algorithm.learner import Learner, describe_features
from .._algorithm.routing import Rows
from .._algorithm.settings import Settings, weight_step_for
from .._backends.interface import Merge, Message, Partitions
from .._data.blocks import Block, Checksum
from .._data.completing import complete_label
from .._data.row_keys import CONTENT_KEYS, Draw
from .._data.views import RowView
from .._data.weights import WeightRange, scale_for
from .._errors import InputError
from .._model.classes import class_factors, cost_table, positive_index, threshold_list
from .config import FitConfig, GrowthConfig
from .dataset import Checked, Dataset, all_held_out
from .monotone import monotone_directions
from .progress import Progress

_MOST_ROWS_SHARED_EXACTLY, _LARGE_MIN_FRAGMENT = 50_000, 0.25
_MOST_BAGGED = 4  # A bag may weigh more than the table.


class TrainingSet:
    """`draws` narrow the dataset down, as for a fold."""

    def __init__(
        self, data: Dataset, config: GrowthConfig, progress: Progress, draws: tuple[Draw, ...] = ()
    ) -> None:
        self.data, self.backend, self.config, self.progress = data, data.backend, config, progress
        label, weights = complete_label(
            data.layout, data.profile, config.regression, data.declares_classes
        )
        self.schema = replace(
            data.layout.schema,
            features=data.encoder.features,
            label=label,
            left_out=data.encoder.left_out,
        )
        self._class_weights = weights
        self._is_drawn = bool(config.validation_fraction) and not data.config.columns.indicator
        if self._is_drawn:
            draws = (*draws, Draw(config.seed, 0, config.validation_fraction, inside=False))
        self.view = RowView(data.encoder, label, draws, data.row_keys if draws else CONTENT_KEYS)
        self.rows, self.held_out_rows = data.rows, data.held_out_rows
        if draws:
            weights = self._count_drawn_rows(len(weights))
        if config.validation_fraction and not self.held_out_rows:
            raise InputError(
                "No row was held out, so there is nothing to prune or stop by. Raise "
                "validationFraction, or mark some rows in validationIndicatorCol."
            )
        source = f"in {data.layout.weight!r}" if data.layout.weight else "of the classes"
        data.profile.weights.check_size(source)
        factors = class_factors(config.class_weights, label, weights)
        scale = scale_for(float(weights @ factors), self.rows)
        settings = self._weigh(weights, factors * scale, source)
        self.class_totals = weights * factors * scale
        self.view = replace(
            self.view, class_factors=factors, weight_scale=scale, weight_step=settings.weight_step
        )
        settings = settings._replace(
            min_fragment=self._min_fragment(),
            bagged=bool(config.forest_trees),
            features_per_node=features_per_node(config.feature_subset, len(self.schema.features)),
        )
        if settings.min_fragment or settings.bagged:
            self.view = replace(self.view, keys=data.row_keys, has_keys=True)
        self.directions = monotone_directions(self.schema, self.backend.fields, config)
        # The features that are cut by rank, with their numbers of codes.
        self.ranked = {
            index: column.code_count
            for index, column in enumerate(self.schema.features)
            if column.code_count
            and ((column.ordered and config.uses_order) or self.directions[index])
        }
        categories = [
            column.code_count * (index not in self.ranked)
            for index, column in enumerate(self.schema.features)
        ]
        features = describe_features(categories, self.rows, settings)
        features["direction"] = self.directions
        self.learner = Learner(features, len(label.categories) or 2, settings)

    @cached_property
    def bins(self) -> Bins:
        bins = self.data.bins(self.config.settings.round_thresholds)
        edges = [
            np.arange(float(self.ranked[index])) if index in self.ranked else own
            for index, own in enumerate(bins.edges)
        ]
        return replace(bins, features=self.learner.features, edges=edges)

    @cached_property
    def binned(self) -> Partitions:
        return self.data.binned(self.config.settings.round_thresholds)

    def for_trees(self, numbers: range) -> "TrainingSet":
        """The same rows, for some of a forest's trees."""
        part = copy.copy(self)
        part.config = replace(self.config, forest_trees=len(numbers), first_tree=numbers.start)
        return part

    def model_fields(self, config: FitConfig) -> dict[str, Any]:
        """What every kind of fitted model takes from the data and the config."""
        label = self.schema.label
        return {
            "schema": self.schema,
            "smoothing": config.smoothing,
            "costs": cost_table(config.costs, label),
            "thresholds": threshold_list(config.thresholds, label, config.costs),
            "positive": positive_index(config.positive_class, label, self._class_weights),
            "profile": self.data.distributions,
            "display_names": config.display_names,
        }

    @property
    def local_rows(self) -> int:
        return self.data.task_rows if self.config.local_rows is None else self.config.local_rows

    @property
    def is_exact(self) -> bool:
        """Whether one task grows the whole tree, and sets its thresholds."""
        config = self.config
        return self.rows <= self.local_rows and not (config.best_first or config.forest_trees)

    @property
    def finishes_on_bins(self) -> bool:
        """An ensemble's many trees cut a large table only at bins, which are small to shuffle."""
        return self.config.is_ensemble and (self.rows > self.local_rows or self.config.best_first)

    @property
    def finishing_blocks(self) -> Partitions:
        return self.binned if self.finishes_on_bins else self.data.blocks

    @property
    def finishing_rows(self) -> Callable[[Any], Rows]:
        """What turns one of `finishing_blocks` into rows."""
        view = self.view
        return (
            (lambda block: Rows(*view.binned_rows(*block))) if self.finishes_on_bins else view.rows
        )

    @property
    def finishing_learner(self) -> Learner:
        if not self.finishes_on_bins:
            return self.learner
        features = self.learner.features.copy()
        features["codes"] = np.maximum(self.bins.missing, 0)
        settings = self.learner.settings._replace(midpoints=True, round_thresholds=False)
        return replace(self.learner, features=features, settings=settings)

    def sum_blocks(self, count: Callable[[Iterator[Block]], Any], merge: Merge, size: float) -> Any:
        """Merge each task's count of its rows. A count takes about `size` bytes."""
        view = self.view
        return self.data.sum(
            self.data.blocks, lambda blocks: count(map(view.block, blocks)), merge, size
        )

    def sum_rows(self, count: Callable[[Iterator[Rows]], Any], merge: Merge, size: float) -> Any:
        view = self.view
        return self.data.sum(
            self.data.blocks, lambda blocks: count(map(view.rows, blocks)), merge, size
        )

    def sum_binned(self, count: Callable[[Iterator[BinnedRows]], Array], size: float) -> Array:
        view = self.view

        def count_binned(blocks: Iterator[Any]) -> Array:
            return count(view.binned_rows(*block) for block in blocks)

        return np.asarray(self.data.sum(self.binned, count_binned, np.add, size))

    def sum_held_out(
        self, count: Callable[[Iterator[Rows]], Any], merge: Merge, size: float
    ) -> Any:
        view = replace(self.view, trials=())
        if not self._is_drawn:
            return self.data.sum_marked(lambda blocks: count(map(view.encode, blocks)), merge, size)
        view = replace(view, draws=(*view.draws[:-1], view.draws[-1].others()))
        return self.data.sum(
            self.data.blocks, lambda blocks: count(map(view.rows, blocks)), merge, size
        )

    def shuffle_and_apply(
        self,
        blocks: Partitions,
        count: int,
        partition: Callable[[Iterator[Any]], Iterator[tuple[int, Any]]],
        apply: Callable[[int, list[Any]], Any],
        most_bytes: float,
    ) -> dict[int, Any]:
        """The result of `apply(task, parts)` for each of `count` tasks, which start in order.

        `partition` turns blocks into pairs of a task and a part for it.
        """

        def send_out(messages: Iterator[Message]) -> Iterator[Message]:
            checked = Checked(messages)
            yield from (Message(*pair) for pair in partition(checked))
            yield Message(0, checked.checksum)

        def take_in(messages: Iterator[Message]) -> Iterator[Message]:
            parts = defaultdict(list)
            for task, content in messages:
                if isinstance(content, Checksum):
                    yield Message(task, content)
                else:
                    parts[task].append(content)
            for task in sorted(parts):
                yield Message(task, apply(task, parts.pop(task)))

        backend, checksum, results = self.backend, Checksum(), {}
        shuffled = backend.shuffle(backend.map(blocks, send_out), count)
        for task, content in backend.collect(backend.map(shuffled, take_in), most_bytes):
            if isinstance(content, Checksum):
                checksum = checksum.plus(content)
            else:
                results[task] = content
        self.data.check(checksum)
        return results

    def _min_fragment(self) -> float:
        has_gaps = any(column.missing_rate for column in self.schema.features)
        if self.config.settings.learned_missing or not has_gaps:
            return 0.0
        if self.config.min_fragment is None:
            return _LARGE_MIN_FRAGMENT * (self.rows > _MOST_ROWS_SHARED_EXACTLY)
        return self.config.min_fragment

    def _count_drawn_rows(self, classes: int) -> Array:
        """Count the rows of the view, and those held out. Returns the weight of each class."""
        view, layout = self.view, self.data.layout
        wider = replace(view, draws=view.draws[:-1])

        def count(blocks: Iterator[Block]) -> Array:
            sums = np.zeros(classes + 2)
            for whole in blocks:
                labels = whole.labels_only(layout)
                block = view.block(labels)
                targets, weights = view.labels(block)
                indexes = (
                    targets.astype(np.intp) if classes > 1 else np.zeros(len(targets), np.intp)
                )
                sums[:classes] += np.bincount(indexes, weights, classes)
                sums[classes:] += len(weights), len(wider.block(labels).weights)
            return sums

        sums = self.data.sum(self.data.blocks, count, np.add, 8 * classes)
        self.rows = int(sums[-2])
        if self._is_drawn:
            self.held_out_rows = int(sums[-1]) - self.rows
        if self.rows == 0:
            raise all_held_out()
        return np.asarray(sums[:classes])

    def _weigh(self, weights: Array, factors: Array, source: str) -> Settings:
        """The settings that depend on the weights."""
        config, found = self.config, self.data.profile.weights
        total, lightest = float(weights @ factors), float(found.least * factors.min())
        WeightRange(total, lightest, found.greatest * factors.max()).check_size(source)
        step = weight_step_for(total * (_MOST_BAGGED if config.forest_trees else 1))
        found.check_spread(step / factors.min(), source)
        settings = config.settings._replace(
            weight_step=step, min_branch_weight=config.min_weight_fraction * total
        )
        if config.counts_rows and settings.min_cases == 1:
            settings = settings._replace(min_cases=lightest)
        return settings
