"""Growing each small node's subtree exactly, in the task that its rows are sent to."""

import heapq
from collections.abc import Iterator

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.learner import Pruning
from .._algorithm.tree import NODE, OPEN, Tree
from .._backends.interface import Message
from .._data.blocks import Block, changed_input
from .._data.profile import TRAINING
from .dataset import Checked
from .routed_rows import Partitioner, RoutedRows, in_batches, joined, unpacked
from .training_set import TrainingSet

_LEAST_TASK = 1 / 8  # A share of task_rows. Smaller tasks would cost more than they save.
_LEAST_PART = 500  # With many tasks, blocks are joined so that each gets this many rows of one.


def fit_in_one_task(training: TrainingSet, prunings: list[Pruning]) -> list[Tree]:
    """The whole tree of a small table, pruned in each way."""
    view, learner, backend = training.view, training.learner, training.backend
    expected = training.data.profile.checksums[TRAINING]

    def fit(messages: Iterator[Message]) -> Iterator[Message]:
        blocks = Checked(messages)
        parts = list(map(view.rows, blocks))
        if blocks.checksum != expected:
            raise changed_input()
        yield Message(0, learner.fit_each(joined(parts), prunings))

    fitted = backend.map(backend.coalesce(training.data.blocks, 1), fit)
    return list(backend.only(fitted, len(prunings) * _most_bytes(training, training.rows)))


def finish_small_nodes(
    training: TrainingSet, top: Tree, prunings: list[Pruning]
) -> list[tuple[Array, list[Tree]]]:
    """Each task's open nodes, and for each pruning the forest whose roots replace them."""
    nodes = np.flatnonzero(top.nodes["feature"] == OPEN)
    if len(nodes) == 0:
        return []
    sizes, data = top.nodes["rows"][nodes], training.data
    capacity = max(training.local_rows, int(_LEAST_TASK * data.task_rows))
    width = data.config.partitions or training.backend.slots
    tasks = [nodes[members] for members in share_out(sizes, capacity, width)]
    ends = np.cumsum([len(task) for task in tasks])
    indexes = np.full(len(top.nodes), -1, np.int32)
    indexes[np.concatenate(tasks)] = np.arange(len(nodes))
    view, learner = training.view, training.learner
    partitioner = Partitioner(top, learner.features, indexes, ends, learner.settings)
    batch_rows = min(len(tasks) * _LEAST_PART, 2 * data.task_rows)

    add_finished, finished = training.backend.counter()
    waiting = min(top.nodes["weight"][nodes].sum() / top.nodes["weight"][0], 1.0)
    training.progress.follow(lambda: 1 - waiting * max(1 - finished() / sizes.sum(), 0.0))

    def partition(blocks: Iterator[Block]) -> Iterator[tuple[int, RoutedRows]]:
        for rows in in_batches(map(view.rows, blocks), batch_rows):
            yield from partitioner.partition(rows)

    def finish(task: int, parts: list[RoutedRows]) -> list[Tree]:
        roots = top.nodes[tasks[task]]
        owners, rows = unpacked(parts, learner.features)
        counts = np.bincount(owners - (ends[task] - len(roots)), minlength=len(roots))
        if not counts.all():
            raise changed_input()
        forests = learner.finish_each(rows, counts, roots, prunings)
        add_finished(int(roots["rows"].sum()))
        return forests

    most_bytes = len(prunings) * _most_bytes(training, sizes.sum())
    forests = training.shuffle_and_apply(data.blocks, len(tasks), partition, finish, most_bytes)
    return [(tasks[task], forests[task]) for task in range(len(tasks))]


def share_out(sizes: Array, capacity: int, slots: int) -> list[list[int]]:
    """Group nodes into even tasks of at most `capacity` rows, the largest task first."""
    count = min(len(sizes), slots * -(-int(sizes.sum()) // (capacity * slots)))
    tasks: list[tuple[int, list[int]]] = [(0, []) for _ in range(count)]
    for node in np.argsort(-sizes, kind="stable").tolist():
        size = int(sizes[node])
        load, members = heapq.heappop(tasks) if tasks[0][0] + size <= capacity else (0, [])
        members.append(node)
        heapq.heappush(tasks, (load + size, members))
    return [members for _, members in sorted(tasks, reverse=True) if members]


def _most_bytes(training: TrainingSet, rows: int) -> float:
    """A tree has at most two nodes for each row, and seldom one."""
    return 2.0 * rows * (NODE.itemsize + 8 * training.learner.width + 8)
