"""One pass over the rows for each level: tasks count histograms, and others merge and score them.

A message's key is a node, or a parent whose children must meet for a subtraction. So the parts
of a histogram meet in one task, and only its scores go on to the driver.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._algorithm.growing.bins import Bins
from .._algorithm.growing.candidates import NodeScorer, NodeScores
from .._algorithm.growing.counting import HistogramCounter
from .._algorithm.growing.histograms import (
    Histogram,
    HistogramSums,
    PackedHistogram,
    Shape,
    Siblings,
    families_to_subtract,
    shape_for,
    sources_and_targets,
    sum_of,
)
from .._algorithm.jit import Array
from .._algorithm.settings import COUNTS, Settings
from .._algorithm.splitting.entries import CANDIDATE
from .._algorithm.tree import LEAF, Tree, as_roots
from .._backends.interface import Message, Partitions, contents_of
from .._backends.local import on_driver
from .._data.blocks import BinnedBlock, Checksum
from .._errors import InputError
from .encoded_table import TaskBlocks
from .hidden_cuts import with_hidden_cuts
from .training_set import TrainingSet

_TO_DRIVER = -2  # The key of checksums and of scores.
_MAX_HISTOGRAM_BYTES = 1 << 30
_MOST_MERGED_ON_DRIVER = 32 * 2**20  # Up to this, one more stage would take longer.
_TASKS_WORTH_KEEPING = 8  # With fewer, caching and moving the parents costs more than it saves.
_LONGEST_CHAIN = 4  # Of levels whose kept histograms come from those of the one before.
_MOST_SEARCHES = 12  # In one tree. Each takes up to three more passes.
_NO_NODES = np.empty(0, int)


class _Part(NamedTuple):
    node: int
    histogram: PackedHistogram


class Level(NamedTuple):
    """What the driver learns of a level's nodes."""

    scores: dict[int, NodeScores]
    histograms: dict[int, PackedHistogram]  # Only those that it asked for.


_Merged = _Part | Checksum | Level


class _Parents(NamedTuple):
    """The histograms of the last level, where they were merged."""

    nodes: list[int]
    merged: "Partitions[_Merged]"
    are_on_driver: bool
    chain: int


class LevelPasses(ExitStack):
    """Leaving the `with` block frees the histograms that are kept from level to level.

    With `rebinned`, which then holds the rows, a pass may give `training` finer bins.
    """

    def __init__(self, training: TrainingSet, rebinned: ExitStack | None = None) -> None:
        super().__init__()
        self._rebinned, self._kept = rebinned, self.enter_context(ExitStack())
        self._searches_left = _MOST_SEARCHES
        self._start(training)

    def _start(self, training: TrainingSet) -> None:
        self.training = training
        self._parents: _Parents | None = None
        self._is_first = True
        self.shape = shape_for(training.bins, training.learner.width, training.learner.settings)
        self._dense_bytes = 8 * self.shape[0] * (self.shape[1] + 1)
        cells = np.diff(training.bins.offsets)
        self._most_scores_bytes = (
            CANDIDATE.itemsize * len(cells) + self._dense_bytes * cells.max() / cells.sum()
        )
        if self._dense_bytes > _MAX_HISTOGRAM_BYTES:
            raise InputError(
                f"One node's histogram would take {self._dense_bytes // 2**20:,} MB, and the "
                "limit is 1,024. Lower maxBins or maxCategories, set minCategoryWeight, or use "
                "fewer features or classes."
            )

    def score(self, tree: Tree, nodes: Array, to_fetch: Array = _NO_NODES) -> Level:
        """Score some open nodes. The histograms of those in `to_fetch` come back too."""
        level = self._score(tree, nodes, to_fetch)
        while self._rebinned is not None and self._searches_left:
            if not any(each.coarse_bins for each in level.scores.values()):
                break
            bins, took_a_pass = with_hidden_cuts(self.training, tree, level.scores)
            self._searches_left -= took_a_pass
            has_new_edges = bins.offsets[-1] > self.shape[0]
            self.training = replace(self.training, finer_bins=bins)
            if not has_new_edges:
                break
            self._start(self.training.binned_again(self._rebinned))
            level = self._score(tree, nodes, to_fetch)
        return level

    def score_afresh(self, tree: Tree, nodes: Array) -> Level:
        """With all their histograms, for a tree that is not the last pass's grown on."""
        self._parents = None
        level = self.score(tree, nodes, to_fetch=nodes)
        self._parents = None
        return level

    def _score(self, tree: Tree, nodes: Array, to_fetch: Array) -> Level:
        training, memory = self.training, self.training.config.histogram_bytes
        slots = training.backend.slots
        tasks = self._next_tasks(slots)
        is_small = tasks * len(nodes) * self._dense_bytes <= min(_MOST_MERGED_ON_DRIVER, memory)
        parents = self._parents_within_reach(is_small)
        families = families_to_subtract(tree, nodes, parents.nodes if parents else [])
        parts = self._count(tree, nodes, families, tasks)
        if parents and families:
            if parents.are_on_driver:
                parts = on_driver(parts)
            parts = parts.union(parents.merged.select(*families))
        if is_small:
            parts = on_driver(parts)
        else:
            needed = math.ceil(len(nodes) * self._dense_bytes / memory)
            parts = parts.group_by_key(min(max(slots, needed), len(nodes)))
        # Only sums of weights are exact, as a subtraction needs.
        keeps = training.learner.stats.kind == COUNTS and (
            is_small or tasks >= _TASKS_WORTH_KEEPING
        )
        merger = _Merger(
            nodes=nodes,
            roots=as_roots(tree, nodes),
            families=families,
            to_fetch=set(to_fetch.tolist()),
            keeps=keeps,
            bins=training.bins,
            shape=self.shape,
            settings=training.learner.settings,
            memory=memory,
        )
        merged = parts.map(merger.merge)
        with self._kept.pop_all():  # The parents are needed until this level is merged.
            self._parents = None
            if keeps:
                merged = merged.keep(self._kept)
                chain = parents.chain + 1 if parents and families and not is_small else 0
                self._parents = _Parents(nodes.tolist(), merged, is_small, chain)
            return self._fetch(merged, tree, nodes, to_fetch)

    def _next_tasks(self, slots: int) -> int:
        """Each task sends its own histograms, so there is one for each core.

        The first pass may have to bin the rows, which is work for executors that join late too.
        """
        table, is_first = self.training.table, self._is_first
        self._is_first = False
        return table.tasks if is_first or table.config.partitions else min(table.tasks, slots)

    def _parents_within_reach(self, is_small: bool) -> _Parents | None:
        """A long chain would make Spark's plans, and the work after a lost executor, grow."""
        parents = self._parents
        if parents is None or parents.chain >= _LONGEST_CHAIN:
            return None
        return None if parents.are_on_driver and not is_small else parents

    def _count(
        self, tree: Tree, nodes: Array, families: dict[int, Siblings], tasks: int
    ) -> Partitions[_Part | Checksum]:
        training = self.training
        reader, keying = training.reader, training.table.keying
        settings, memory = training.learner.settings, training.config.histogram_bytes
        sources, targets = sources_and_targets(nodes, families)
        counter = HistogramCounter(tree, sources, targets, training.bins, settings)
        parent_of = {
            child: parent
            for parent, family in families.items()
            for child in (family.largest, *family.siblings)
        }

        def count(messages: Iterator[Message[BinnedBlock]]) -> Iterator[Message[_Part | Checksum]]:
            blocks = TaskBlocks(messages, keying)
            for node, histogram in counter.count(map(reader.binned_rows, blocks), memory):
                yield Message(parent_of.get(node, node), _Part(node, histogram))
            yield Message(_TO_DRIVER, blocks.checksum)

        return training.binned.coalesce(tasks).map(count)

    def _fetch(
        self, merged: Partitions[_Merged], tree: Tree, nodes: Array, to_fetch: Array
    ) -> Level:
        training, level, checksum = self.training, Level({}, {}), Checksum()
        most_bytes = len(nodes) * self._most_scores_bytes + len(to_fetch) * self._dense_bytes
        for content in contents_of(merged.select(_TO_DRIVER).collect(most_bytes)):
            if isinstance(content, Checksum):
                checksum = checksum.plus(content)
            else:
                level.scores.update(content.scores)
                level.histograms.update(content.histograms)
        training.table.check(checksum)
        # A node that expected only fragments may have drawn none.
        scorer = NodeScorer(training.bins, training.learner.width, training.learner.settings)
        for node in set(nodes.tolist()) - set(level.scores):
            level.scores[node] = scorer.score(tree, node, sum_of([], self.shape))
        return level


@dataclass(frozen=True, kw_only=True)
class _Merger:
    """What a task needs to merge and score the histograms of some of a level's nodes."""

    nodes: Array  # In rising order.
    roots: Tree  # A copy of each.
    families: dict[int, Siblings]
    to_fetch: set[int]
    keeps: bool  # Whether the next level may subtract from these.
    bins: Bins
    shape: Shape
    settings: Settings
    memory: int

    def merge(self, messages: Iterator[Message[_Part | Checksum]]) -> Iterator[Message[_Merged]]:
        sums, keys = HistogramSums(self.shape, self.memory), set()
        for key, content in messages:
            if isinstance(content, Checksum):
                yield Message(key, content)
            else:
                sums.add(*content)
                keys.add(key)
        level = Level({}, {})
        scorer = NodeScorer(self.bins, self.roots.stats.shape[1], self.settings)
        for node, histogram in self._histograms(keys, sums):
            scores = scorer.score(self.roots, int(self.nodes.searchsorted(node)), histogram)
            level.scores[node] = scores
            if node in self.to_fetch:
                level.histograms[node] = histogram.packed()
            if self.keeps and scores.feature != LEAF:
                yield Message(node, _Part(node, histogram.packed()))
        yield Message(_TO_DRIVER, level)

    def _histograms(self, keys: set[int], sums: HistogramSums) -> Iterator[tuple[int, Histogram]]:
        for key in keys:
            if key in self.families:
                yield from self.families[key].histograms(key, sums)
            else:
                yield key, sums.take(key)
