"""Giving a node's cases, and their sorted entries, to its children.

Nodes lie on a stack, and the one being divided is on top. Its largest child takes over its
range, and the others get new ranges above. Each child's cases are numbered afresh, so a small
node's cases lie together in the processor's cache.

Shared rows can make the children far larger than their parent. They then come in batches, and
the parent waits on the stack until the last.
"""

from typing import NamedTuple

import numpy as np

from ..fragments import share_row
from ..jit import Array, Record, as_int, helper
from ..settings import Settings, on_grid
from ..splitting.entries import is_constant
from ..tree import UNKNOWN, OutOfRoom, Tree, branch_of, children
from .columns import divide, divide_in_two

# The row that a case is part of, with its key, and the branch that it takes at the node's test.
ORIGIN = np.dtype([("row", "u4"), ("branch", "i4"), ("part", "f8"), ("key", "u8")])
# A node that waits its turn. `next_child` is above 0 if it has given some children their cases.
TASK = np.dtype([(name, "i8") for name in ("node", "start", "end", "next_child")])
BATCH_SIZE = 3  # The children of a batch have at most this many times their parent's cases.


class Stack(NamedTuple):
    columns: Array  # (features, room)
    cases: Array  # (room)
    origins: Array  # (room)
    tasks: Array
    tested: Array  # (cases of a node): their values of the feature that it tests.
    firsts: Array  # (cases of a node + 1): where each case's copies begin.
    copies: Array
    moves: Array  # (cases of a node, 2): the copies of a two-way test, by case.
    fragments: Array
    starts: Array  # (branches): where the range of each child of a batch begins.
    positions: Array  # (branches)


@helper
def assign_branches(
    tree: Tree, node: Record, values: Array, cases: Array, origins: Array, tested: Array
) -> None:
    """Note each case's branch, and add it to that child's `rows` and its weight to `share`."""
    for index in range(len(cases)):  # With no branch in the loop, its cache misses overlap.
        tested[index] = values[origins[index].row]
    for index in range(len(cases)):
        branch = branch_of(node, tree.routes, tested[index])
        origins[index].branch = branch
        if branch != UNKNOWN:
            child = tree.nodes[node.first_child + branch]
            child.rows += 1
            child.share += cases[index].weight


@helper
def count_fragments(
    nodes: Array, node: Record, origins: Array, fragments: Array, least: float
) -> None:
    """Add the fragments of the unknown cases to the children's `rows`."""
    unknown = 0
    for index in range(len(origins)):
        origin = origins[index]
        unknown += origin.branch == UNKNOWN
        if origin.branch == UNKNOWN and least:
            for number in range(
                share_row(nodes, node, children(node), origin.part, origin.key, least, fragments)
            ):
                nodes[fragments[number].node].rows += 1
    for child in children(node):
        nodes[child].rows += 0 if least else unknown


@helper
def push_children(nodes: Array, waiting: int, stack: Stack, settings: Settings) -> int:
    """Divide the task at `waiting` among a batch of children. Returns the number of tasks."""
    task = stack.tasks[waiting]
    node, start, end = nodes[task.node], task.start, task.end
    batch = _next_batch(nodes, node, max(task.next_child, node.first_child), end - start)
    heir = as_int(-1)
    if batch.stop < node.first_child + node.child_count:
        task.next_child = batch.stop
    else:
        heir = _largest(nodes, batch)
        _begin(task, heir, start, nodes[heir].rows)
    waiting, top = waiting + 1, end
    for child in batch:
        stack.starts[child - batch.start] = start if child == heir else top
        if child != heir:
            _begin(stack.tasks[waiting], child, top, nodes[child].rows)
            waiting, top = waiting + 1, top + nodes[child].rows
    if top >= len(stack.cases):
        raise OutOfRoom
    _copy_cases(nodes, node, batch, start, end, stack, settings)
    if node.depth + 1 < settings.max_depth:  # Children at the depth limit are only counted.
        _copy_entries(nodes, batch, heir, start, end, stack)
    return waiting


@helper
def _begin(task: Record, node: int, start: int, size: int) -> None:
    task.node, task.start, task.end, task.next_child = node, start, start + size, 0


@helper
def _next_batch(nodes: Array, node: Record, first: int, size: int) -> range:
    end, total = first, 0
    while (
        end < node.first_child + node.child_count and total + nodes[end].rows <= BATCH_SIZE * size
    ):
        total += nodes[end].rows
        end += 1
    return range(first, end)


@helper
def _largest(nodes: Array, batch: range) -> int:
    largest = batch.start
    for child in batch:
        if nodes[child].rows > nodes[largest].rows:
            largest = child
    return largest


@helper
def _copy_cases(
    nodes: Array,
    node: Record,
    batch: range,
    start: int,
    end: int,
    stack: Stack,
    settings: Settings,
) -> None:
    """Write the children's cases, and list each case's copies."""
    fragments, counts, least, copied = stack.fragments, stack.positions, settings.min_fragment, 0
    for child in range(len(batch)):
        counts[child] = 0
    for index in range(start, end):
        stack.firsts[index - start] = copied
        weight, label = stack.cases[index].weight, stack.cases[index].label
        source = stack.origins[index]
        row, branch, part, key = source.row, source.branch, source.part, source.key
        if branch == UNKNOWN:
            shared = share_row(nodes, node, batch, part, key, least, fragments)
        else:
            shared = as_int(batch.start <= node.first_child + branch < batch.stop)
            fragments[0].node, fragments[0].part = node.first_child + branch, part
        for number in range(shared):
            fragment, copy = fragments[number], stack.copies[copied + number]
            child = fragment.node - batch.start
            copy.child, copy.case = child, counts[child]
            case, origin = (
                stack.cases[stack.starts[child] + counts[child]],
                stack.origins[stack.starts[child] + counts[child]],
            )
            own = (
                on_grid(weight * fragment.factor, settings.weight_step)
                if branch == UNKNOWN
                else weight
            )
            case.weight, case.amount, case.label = own, own, label
            origin.row, origin.part, origin.key = row, fragment.part, key
            counts[child] += 1
        copied += shared
    stack.firsts[end - start] = copied


@helper
def _copy_entries(
    nodes: Array, batch: range, heir: int, start: int, end: int, stack: Stack
) -> None:
    in_two = len(batch) == 2 and heir >= 0
    if in_two:
        _list_moves(end - start, heir - batch.start, stack)
    for feature in range(len(stack.columns)):
        column = stack.columns[feature]
        entries = column[start:end]
        if is_constant(entries):
            for child in batch:
                first = stack.starts[child - batch.start]
                column[first] = column[first + nodes[child].rows - 1] = entries[0]
        elif in_two:
            divide_in_two(entries, stack.moves, entries, column[end:])
        else:
            for child in range(len(batch)):
                stack.positions[child] = stack.starts[child]
            divide(entries, stack.firsts, stack.copies, stack.positions, column)


@helper
def _list_moves(size: int, heir: int, stack: Stack) -> None:
    for index in range(size):
        stack.moves[index, 0] = stack.moves[index, 1] = -1
        for number in range(stack.firsts[index], stack.firsts[index + 1]):
            copy = stack.copies[number]
            stack.moves[index, as_int(copy.child != heir)] = copy.case
