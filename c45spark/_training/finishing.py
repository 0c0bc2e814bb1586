"""Growing each small node's subtree exactly, in the task that its rows are sent to."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.learner import Learner, Pruning
from .._algorithm.routing import Rows
from .._algorithm.settings import BINARY, least_branch_weight
from .._algorithm.tree import MAX_NODES, NODE, OPEN, ROUTE, Tree, as_roots, roots_of
from .._backends.interface import Message
from .._data.blocks import TRAINING, Block, changed_input
from .._errors import InputError
from .encoded_table import TaskBlocks
from .routed_rows import Partitioner, RoutedRows, in_batches, joined_and_freed, unpacked
from .training_set import TrainingSet

_LEAST_TASK = 1 / 8  # A share of task_rows. Smaller tasks would cost more than they save.
_LEAST_PART = 500  # With many tasks, blocks are joined so that each gets this many rows of one.
_BINNED_TASKS = 16  # A task can hold so many times its rows, if they are only bins.
_MOST_WAVES = 5  # Spark reports a task's trees when it ends, so a small table gets more tasks.


def fit_in_one_task(training: TrainingSet, prunings: list[Pruning]) -> list[Tree]:
    """The whole tree of a small table, pruned in each way."""
    reader, learner = training.reader, training.learner
    expected, keying = training.table.checksums[TRAINING], training.table.keying

    def fit(messages: Iterator[Message[Block]]) -> Iterator[Message[list[Tree]]]:
        blocks = TaskBlocks(messages, keying)
        parts = list(map(reader.rows, blocks))
        if blocks.checksum != expected:
            raise changed_input()
        yield Message(0, learner.fit_each(joined_and_freed(parts), prunings))

    nodes = most_nodes(training, training.rows, training.class_totals.sum())
    most_bytes = len(prunings) * nodes * node_bytes(training)
    return training.table.blocks.coalesce(1).map(fit).only(most_bytes)


Finished = list[tuple[Array, list[Tree]]]  # Open nodes, and for each pruning their subtrees.


class _Finisher(NamedTuple):
    """What a task needs to grow the subtrees of some groups of open nodes."""

    groups: list[Array]
    top: Tree
    partitioner: Partitioner
    learner: Learner
    prunings: list[Pruning]

    @staticmethod
    def of(
        training: TrainingSet, top: Tree, groups: list[Array], prunings: list[Pruning]
    ) -> "_Finisher":
        learner, ends = training.finishing_learner, np.cumsum(list(map(len, groups)))
        indexes = np.full(len(top.nodes), -1, np.int32)
        indexes[np.concatenate(groups)] = np.arange(ends[-1])
        partitioner = Partitioner(top, learner.features, indexes, ends, learner.settings)
        return _Finisher(groups, top, partitioner, learner, prunings)

    def finish(self, group: int, parts: list[RoutedRows]) -> list[Tree]:
        nodes = self.groups[group]
        owners, rows = unpacked(parts, self.learner.features)
        first = self.partitioner.ends[group] - len(nodes)
        counts = np.bincount(owners - first, minlength=len(nodes))
        if not counts.all():
            raise changed_input()
        return self.learner.finish_each(rows, counts, as_roots(self.top, nodes), self.prunings)


def finish_small_nodes(training: TrainingSet, top: Tree, prunings: list[Pruning]) -> Finished:
    """If the training set finishes on bins, the top and the subtrees read bins."""
    nodes = np.flatnonzero(top.nodes["feature"] == OPEN)
    if fits_driver(training, [_most_nodes(training, top, nodes)] * len(prunings)):
        return _finish(training, top, nodes, prunings)
    sample, rows = sample_of(top, nodes), top.working["rows"]
    first = _finish(training, top, sample, prunings)
    scale = rows[nodes].sum() / rows[sample].sum()
    sizes = np.sum([[tree.used[0] for tree in trees] for _, trees in first], axis=0)
    check_size(training, (scale * sizes).tolist())
    return first + _finish(training, top, np.setdiff1d(nodes, sample), prunings)


def _finish(training: TrainingSet, top: Tree, nodes: Array, prunings: list[Pruning]) -> Finished:
    if len(nodes) == 0:
        return []
    trees, table = len(roots_of(top)), training.table
    is_small = training.rows <= training.local_rows
    fits_a_task = training.rows <= _BINNED_TASKS * table.task_rows
    if is_small or (trees > 1 and fits_a_task and training.backend.slots <= trees):
        return _from_whole_tables(training, top, nodes, prunings)
    return _from_routed_rows(training, top, nodes, prunings)


def _from_routed_rows(
    training: TrainingSet, top: Tree, nodes: Array, prunings: list[Pruning]
) -> Finished:
    """Each row goes to the tasks of its own nodes."""
    sizes, table = top.working["rows"][nodes], training.table
    width = table.config.partitions or training.backend.slots
    groups = [nodes[members] for members in share_out(sizes, _capacity(training), width)]
    finisher, roots = _Finisher.of(training, top, groups, prunings), roots_of(top)
    batch_rows = min(len(groups) * _LEAST_PART, 2 * table.task_rows)
    add_finished, finished = training.backend.counter()
    waiting = min(top.nodes["weight"][nodes].sum() / top.nodes["weight"][roots].sum(), 1.0)
    training.progress.follow(lambda: 1 - waiting * max(1 - finished() / sizes.sum(), 0.0))

    def partition(blocks: Iterator[Rows]) -> Iterator[tuple[int, RoutedRows]]:
        for rows in in_batches(blocks, batch_rows):
            yield from finisher.partitioner.partition(rows, roots)

    def finish(group: int, parts: list[RoutedRows]) -> list[Tree]:
        forests = finisher.finish(group, parts)
        add_finished(int(top.working["rows"][groups[group]].sum()))
        return forests

    most_bytes = len(prunings) * _most_nodes(training, top, nodes) * node_bytes(training)
    forests = training.shuffle_for_finishing(len(groups), partition, finish, most_bytes)
    return [(groups[group], forests[group]) for group in range(len(groups))]


def _from_whole_tables(
    training: TrainingSet, top: Tree, nodes: Array, prunings: list[Pruning]
) -> Finished:
    """Each task gets all rows once, and finishes several trees. That moves far fewer bytes."""
    trees, slots = len(roots_of(top)), training.backend.slots
    groups = []
    for root in range(trees):
        own = nodes[top.working["root"][nodes] == root]
        for members in share_out(top.working["rows"][own], _capacity(training), 1):
            groups.append(own[members])
    finisher = _Finisher.of(training, top, groups, prunings)
    waves = max(1, min(_MOST_WAVES, 2 * training.table.task_rows // training.rows))
    tasks = min(trees, training.table.config.partitions or slots * waves)
    add_finished, finished = training.backend.counter()
    training.progress.follow(lambda: min(finished() / trees, 1.0), trees)

    def partition(blocks: Iterator[Rows]) -> Iterator[tuple[int, Rows]]:
        return ((task, rows) for rows in blocks for task in range(tasks))

    def finish(task: int, blocks: list[Rows]) -> dict[int, list[Tree]]:
        forests: dict[int, list[Tree]] = {}
        for root in range(task, trees, tasks):
            parts = defaultdict(list)
            for rows in blocks:
                for group, routed in finisher.partitioner.partition(rows, [root]):
                    parts[group].append(routed)
            forests |= {group: finisher.finish(group, own) for group, own in parts.items()}
            add_finished(1)
        return forests

    most_bytes = _most_nodes(training, top, nodes) * node_bytes(training)
    by_task = training.shuffle_for_finishing(tasks, partition, finish, most_bytes)
    forests = {group: own for found in by_task.values() for group, own in found.items()}
    return [(groups[group], forests[group]) for group in sorted(forests)]


def _capacity(training: TrainingSet) -> int:
    return max(training.local_rows, int(_LEAST_TASK * training.table.task_rows))


def share_out(sizes: Array, capacity: int, slots: int) -> list[list[int]]:
    """Group nodes into even tasks of at most `capacity` rows, the largest task first."""
    waves = math.ceil(sizes.sum() / (capacity * slots))
    count = min(len(sizes), slots * waves)
    tasks: list[tuple[int, list[int]]] = [(0, []) for _ in range(count)]
    for node in np.argsort(-sizes, kind="stable").tolist():
        size = int(sizes[node])
        load, members = heapq.heappop(tasks) if tasks[0][0] + size <= capacity else (0, [])
        members.append(node)
        heapq.heappush(tasks, (load + size, members))
    return [members for _, members in sorted(tasks, reverse=True) if members]


def _most_nodes(training: TrainingSet, top: Tree, nodes: Array) -> float:
    weights = top.nodes["weight"][nodes]
    weights = np.where(weights > 0, weights, training.class_totals.sum())  # A root has none yet.
    return most_nodes(training, top.working["rows"][nodes].sum(), weights.sum())


# Each pruning's subtrees are held beside their tree, and one tree at a time is put together.
_COPIES_OF_EACH, _COPIES_OF_ONE = 2, 3
_SAMPLED_NODES, _LEAST_STRIDE, _MOST_STRIDE = 32, 8, 100


def most_nodes(training: TrainingSet, rows: float, weight: float) -> float:
    """Of the subtrees on those rows. A tree has at most two nodes for each row, and seldom one."""
    learner = training.learner
    most_tests = weight / least_branch_weight(learner.settings)
    most_branches = max(2, learner.features["categories"].max() + 1)
    if learner.settings.categorical_split == BINARY:
        most_branches = 2
    return float(min(2.0 * rows, most_tests * most_branches))


def node_bytes(training: TrainingSet) -> int:
    return NODE.itemsize + 8 * training.learner.width + ROUTE.itemsize


def fits_driver(training: TrainingSet, nodes: list[float]) -> bool:
    """There is a number of nodes for each pruning."""
    free = training.table.backend.free_bytes()
    return max(nodes) <= MAX_NODES and _needed_bytes(training, nodes) <= free


def sample_of(top: Tree, nodes: Array) -> Array:
    """Some open nodes of all sizes."""
    stride = min(max(len(nodes) // _SAMPLED_NODES, _LEAST_STRIDE), _MOST_STRIDE)
    by_size = nodes[np.argsort(-top.working["rows"][nodes], kind="stable")]
    return np.sort(by_size[min(stride, len(nodes)) // 2 :: stride])


def check_size(training: TrainingSet, nodes: list[float]) -> None:
    """Refuse a tree that is expected to have those numbers of nodes, if they do not fit."""
    if fits_driver(training, nodes):
        return
    needed, free = _needed_bytes(training, nodes), training.table.backend.free_bytes()
    if needed > free:
        problem = (
            f"need {needed / 1e9:,.1f} GB on the driver, where {free / 1e9:,.1f} GB are free. In "
            "cluster mode, spark.driver.memoryOverhead adds to that"
        )
    else:
        problem = f"exceed the limit of {MAX_NODES:,}"
    excess = max(needed / max(free, 1e6), max(nodes) / MAX_NODES)
    least = math.ceil(4 * excess * least_branch_weight(training.learner.settings))
    about = float(f"{max(nodes):.2g}")
    raise InputError(
        f"Judging by its first subtrees, the tree would have about {about:,.0f} nodes, and "
        f"{problem}. Raise minInstancesPerNode to {least:,} or more, set maxDepth, or fit "
        "a compact tree."
    )


def _needed_bytes(training: TrainingSet, nodes: list[float]) -> float:
    return node_bytes(training) * (_COPIES_OF_EACH * sum(nodes) + _COPIES_OF_ONE * max(nodes))
