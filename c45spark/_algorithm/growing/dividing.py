"""Giving a node's cases, and their sorted entries, to its children.

Nodes lie on a stack, and the one being divided is on top. Its largest child takes over its
range, and the others get new ranges above. Each child's cases are numbered afresh, so a small
node's cases lie together in the processor's cache.

Shared rows can make the children far larger than their parent. They then come in batches, and
the parent waits on the stack until the last.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ..fragments import Fragments, set_shares, share_row
from ..jit import (
    Array,
    ArrayOf,
    Floats,
    Int32s,
    Int32Table,
    Int64s,
    Int64Table,
    Record,
    UInt32s,
    as_int,
    helper,
    inlined,
)
from ..routing import gather_values
from ..settings import Settings, on_grid
from ..splitting.entries import Cases, is_constant
from ..splitting.rule import place_the_unseen
from ..tree import UNKNOWN, OutOfRoom, Tree, branch_of, children
from .columns import COPY, divide, divide_in_two, divide_whole_in_two

# The row that a case is part of, with its key, and the branch that it takes at the node's test.
ORIGIN = np.dtype([("row", "u4"), ("branch", "i4"), ("part", "f8"), ("key", "u8")])
# A node that waits its turn. `next_child` is above 0 if it has given some children their cases.
TASK = np.dtype([(name, "i8") for name in ("node", "start", "end", "next_child")])
BATCH_SIZE = 3  # The children of a batch have at most this many times their parent's cases.


class Stack(NamedTuple):
    columns: Int64Table  # (features, room)
    cases: Cases  # (room)
    origins: Annotated[Array, ArrayOf(ORIGIN)]  # (room)
    tasks: Annotated[Array, ArrayOf(TASK)]
    tested: Floats  # (cases of a node): their values of the feature that it tests.
    firsts: UInt32s  # (cases of a node + 1): where each case's copies begin.
    copies: Annotated[Array, ArrayOf(COPY)]
    moves: Int32Table  # (cases of a node, 2): the copies of a two-way test, by case.
    whole_moves: Int32s  # (cases of a node): the same, if each case has one copy.
    fragments: Fragments
    starts: Int64s  # (branches): where the range of each child of a batch begins.
    positions: Int64s  # (branches)


@helper
def assign_branches(
    tree: Tree,
    node: Record,
    values: Array,
    cases: Array,
    origins: Array,
    tested: Array,
    settings: Settings,
) -> None:
    """Note each case's branch, and set the children's `rows` and shares."""
    gather_values(values, origins["row"], tested)
    for index in range(len(cases)):
        _assign(
            tree,
            node,
            cases[index],
            origins[index],
            branch_of(node, tree.nodes, tree.routes, tested[index]),
        )
    place_the_unseen(tree.nodes, node, settings)
    if settings.learned_missing:
        for index in range(len(cases)):
            if origins[index].branch == UNKNOWN:
                _assign(tree, node, cases[index], origins[index], node.missing)
    set_shares(tree.nodes, tree.working, node)


@inlined
def _assign(tree: Tree, node: Record, case: Record, origin: Record, branch: int) -> None:
    origin.branch = branch
    if branch != UNKNOWN:
        child = node.first_child + branch
        tree.working[child].rows += 1
        tree.nodes[child].share += case.weight


@helper
def count_fragments(tree: Tree, index: int, origins: Array, fragments: Array, least: float) -> None:
    """Add the fragments of the unknown cases to the `rows` of a node's children."""
    nodes, working, below = tree.nodes, tree.working, children(tree.nodes[index])
    unknown = 0
    for case in range(len(origins)):
        origin = origins[case]
        unknown += origin.branch == UNKNOWN
        if origin.branch == UNKNOWN and least:
            count = share_row(
                nodes, working, index, below, origin.part, origin.key, least, fragments
            )
            for number in range(count):
                working[fragments[number].node].rows += 1
    if not least:  # Every child gets a part of each unknown case.
        for child in below:
            working[child].rows += unknown


@helper
def push_children(tree: Tree, waiting: int, stack: Stack, settings: Settings) -> int:
    """Divide the task at `waiting` among a batch of children. Returns the number of tasks."""
    task, working = stack.tasks[waiting], tree.working
    parent, start, end = task.node, task.start, task.end
    node = tree.nodes[parent]
    batch = _next_batch(working, node, max(task.next_child, node.first_child), end - start)
    heir = as_int(-1)  # The child that takes over its parent's range.
    if batch.stop < node.first_child + node.child_count:
        task.next_child = batch.stop
    else:
        heir = _largest(working, batch)
        _begin(task, heir, start, working[heir].rows)
    waiting, top = waiting + 1, end
    for child in batch:
        stack.starts[child - batch.start] = start if child == heir else top
        if child != heir:
            _begin(stack.tasks[waiting], child, top, working[child].rows)
            waiting, top = waiting + 1, top + working[child].rows
    if top >= len(stack.cases):
        raise OutOfRoom
    _copy_cases(tree.nodes, working, parent, batch, start, end, stack, settings)
    if node.depth + 1 < settings.max_depth:  # Children at the depth limit are only counted.
        _copy_entries(working, batch, heir, start, end, stack)
    return waiting


@helper
def _begin(task: Record, node: int, start: int, size: int) -> None:
    task.node, task.start, task.end, task.next_child = node, start, start + size, 0


@helper
def _next_batch(working: Array, node: Record, first: int, size: int) -> range:
    end, total = first, 0
    while (
        end < node.first_child + node.child_count and total + working[end].rows <= BATCH_SIZE * size
    ):
        total += working[end].rows
        end += 1
    return range(first, end)


@helper
def _largest(working: Array, batch: range) -> int:
    largest = batch.start
    for child in batch:
        if working[child].rows > working[largest].rows:
            largest = child
    return largest


@helper
def _copy_cases(
    nodes: Array,
    working: Array,
    parent: int,
    batch: range,
    start: int,
    end: int,
    stack: Stack,
    settings: Settings,
) -> None:
    """Write the children's cases, and list each case's copies."""
    node, fragments, counts = nodes[parent], stack.fragments, stack.positions
    least, copied = settings.min_fragment, 0
    for child in range(len(batch)):
        counts[child] = 0
    for index in range(start, end):
        stack.firsts[index - start] = copied
        weight, label = stack.cases[index].weight, stack.cases[index].label
        source = stack.origins[index]
        row, branch, part, key = source.row, source.branch, source.part, source.key
        if branch == UNKNOWN:
            shared = share_row(nodes, working, parent, batch, part, key, least, fragments)
        else:
            shared = as_int(batch.start <= node.first_child + branch < batch.stop)
            fragments[0].node, fragments[0].part = node.first_child + branch, part
        for number in range(shared):
            fragment, copy = fragments[number], stack.copies[copied + number]
            child = fragment.node - batch.start
            copy.child, copy.case = child, counts[child]
            position = stack.starts[child] + counts[child]
            case, origin = stack.cases[position], stack.origins[position]
            own = weight
            if branch == UNKNOWN:
                own = on_grid(weight * fragment.factor, settings.weight_step)
            case.weight, case.amount, case.label = own, own, label
            origin.row, origin.part, origin.key = row, fragment.part, key
            counts[child] += 1
        copied += shared
    stack.firsts[end - start] = copied


@helper
def _copy_entries(
    working: Array, batch: range, heir: int, start: int, end: int, stack: Stack
) -> None:
    in_two = len(batch) == 2 and heir >= 0
    are_whole = in_two and _list_moves(end - start, heir - batch.start, stack)
    for feature in range(len(stack.columns)):
        column = stack.columns[feature]
        entries = column[start:end]
        if is_constant(entries):
            for child in batch:
                first = stack.starts[child - batch.start]
                column[first] = column[first + working[child].rows - 1] = entries[0]
        elif are_whole:
            divide_whole_in_two(entries, stack.whole_moves, entries, column[end:])
        elif in_two:
            divide_in_two(entries, stack.moves, entries, column[end:])
        else:
            for child in range(len(batch)):
                stack.positions[child] = stack.starts[child]
            divide(entries, stack.firsts, stack.copies, stack.positions, column)


@helper
def _list_moves(size: int, heir: int, stack: Stack) -> bool:
    """Returns whether each case goes to just one child."""
    are_whole = True
    for index in range(size):
        are_whole &= stack.firsts[index + 1] - stack.firsts[index] == 1
        stack.moves[index, 0] = stack.moves[index, 1] = -1
        for number in range(stack.firsts[index], stack.firsts[index + 1]):
            copy = stack.copies[number]
            stack.moves[index, as_int(copy.child != heir)] = copy.case
        in_first, in_second = stack.moves[index, 0], stack.moves[index, 1]
        stack.whole_moves[index] = in_first if in_first >= 0 else ~in_second
    return are_whole
