"""Grow trees from rows in memory, trying every threshold.

Growth is depth first. A child that shares rows with its siblings gets a merged copy of its
entries. The heaviest child goes last and takes over its parent's range, so each copy that
is alive belongs to a node of at most half the weight of the one before.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, Record, as_int, helper, kernel
from ..routing import Rows
from ..settings import SQUARED_ERROR, Settings, on_grid
from ..splitting.continuous import threshold_between
from ..splitting.entries import CASE, NODE_SUMS, Workspace, case_of, clear, new_workspace, rank_of
from ..splitting.rule import add_branches, choose_feature, score_feature
from ..tree import (
    LEAF,
    MEAN,
    OPEN,
    SQUARES,
    UNKNOWN,
    OutOfRoom,
    Tree,
    branch_of,
    children,
    new_tree,
    open_if_splittable,
    until_it_fits,
)
from .columns import LEAVE, STAY, copy, distribute, merge, sift, sort_columns

# A node that waits its turn: its own entries, those it shares, and the first free position.
# If it is sifted, only its first column is still in two parts.
_TASK = np.dtype(
    [(name, "i8") for name in ("node", "start", "end", "shared_start", "shared_end", "free")]
    + [("sifted", "?")],
    align=True,
)


class _Arrays(NamedTuple):
    columns: Array
    cases: Array
    sides: Array  # of each row at a two-way test: small enough to stay in the processor's cache
    whole_weights: Array  # of shared rows at the parent, by position in the first column
    spare: Array
    positions: Array  # (2, branches + 1)
    tasks: Array


def grow_exactly(
    rows: Rows, sizes: Array, depths: Array, features: Array, width: int, settings: Settings
) -> Tree:
    """Grow one tree on each run of `sizes` rows, whose roots lie at `depths`."""
    count, roots = len(rows.weights), len(sizes)
    regression = settings.criterion == SQUARED_ERROR
    work = new_workspace(
        features, 1 if regression else width, rows.weights.sum(), settings.categorical_split
    )

    def attempt(room: int) -> Tree:
        tree = new_tree(roots, width, room)
        tree.nodes["depth"][:roots] = depths
        cases = np.zeros(count, CASE)
        cases["weight"] = cases["amount"] = rows.weights
        cases["label"] = 0 if regression else rows.targets
        cases["branch"] = np.repeat(np.arange(roots), sizes)
        tasks = np.zeros(roots + room, _TASK)
        tasks["node"][:roots] = np.arange(roots)
        tasks["end"][:roots] = np.cumsum(sizes)
        tasks["start"][:roots] = tasks["end"][:roots] - sizes
        tasks["free"][:roots] = count
        columns = sort_columns(rows.values, features, cases, sizes, min(room, 64 * count))
        positions = np.zeros((2, len(work.groups) + 3), np.int64)
        spare = np.empty(count, np.int64)
        arrays = _Arrays(
            columns,
            cases,
            np.empty(count, np.int8),
            np.empty(columns.shape[1]),
            spare,
            positions,
            tasks,
        )
        _grow(tree, rows.values, rows.targets, features, arrays, work, settings)
        return tree

    return until_it_fits(attempt, 2 * count + 64)


@kernel
def _grow(
    tree: Tree,
    values: Array,
    targets: Array,
    features: Array,
    arrays: _Arrays,
    work: Workspace,
    settings: Settings,
) -> None:
    waiting = tree.used[0]
    while waiting:
        waiting -= 1
        task = arrays.tasks[waiting]
        node, stats = tree.nodes[task.node], tree.stats[task.node]
        _take_shared_rows(task, node.share, arrays, settings.weight_step)
        entries = arrays.spare[: task.end - task.start + task.shared_end - task.shared_start]
        _merge_column(arrays.columns[0], task, entries)
        gain_unit = _count(node, stats, entries, arrays.cases, targets, work, settings)
        open_if_splittable(node, stats, settings)
        if node.feature != OPEN:
            continue
        start, end, free = _gather(task, arrays.columns, arrays.spare)
        for feature in range(len(features)):
            column, categories = arrays.columns[feature][start:end], features[feature].categories
            score_feature(
                column, arrays.cases, categories, work, settings, work.candidates[feature]
            )
        feature = choose_feature(node, work.candidates, features, gain_unit, settings)
        if feature == LEAF:
            continue
        column, categories = arrays.columns[feature][start:end], features[feature].categories
        winner, groups = work.candidates[feature], 0
        if categories:
            groups = score_feature(column, arrays.cases, categories, work, settings, winner)
        else:
            low = values[feature, case_of(column[winner.cut])]
            high = values[feature, case_of(column[winner.cut + 1])]
            node.threshold = threshold_between(low, high, settings.midpoints)
        add_branches(tree, node, work.groups[:groups], categories, settings)
        _assign_branches(tree, node, values[feature], column, arrays.cases)
        _queue_children(
            tree.nodes, node, start, end, free, arrays.tasks[waiting:], arrays.positions[0]
        )
        # Children at the depth limit are only counted, which takes one column.
        wanted = len(features) if node.depth + 1 < settings.max_depth else 1
        sifted = wanted > 1 and node.child_count == 2
        if sifted:
            _sift(arrays.tasks[waiting], arrays.tasks[waiting + 1], node.first_child, arrays)
        _partition(node.child_count, start, end, 1 if sifted else wanted, arrays)
        waiting += node.child_count


@helper
def _take_shared_rows(task: Record, share: float, arrays: _Arrays, weight_step: float) -> None:
    for position in range(task.shared_start, task.shared_end):
        case = arrays.cases[case_of(arrays.columns[0, position])]
        case.weight = case.amount = on_grid(arrays.whole_weights[position] * share, weight_step)


@helper
def _merge_column(column: Array, task: Record, target: Array) -> None:
    merge(column[task.start : task.end], column[task.shared_start : task.shared_end], target)


@helper
def _gather(task: Record, columns: Array, spare: Array) -> tuple[int, int, int]:
    """Bring a node's entries into one range. Returns it, and the first free position."""
    if task.shared_start == task.shared_end:
        return task.start, task.end, task.free
    size = task.end - task.start + task.shared_end - task.shared_start
    last_child = task.end == task.shared_start
    start = task.start if last_child else task.free
    if start + size > columns.shape[1]:
        raise OutOfRoom
    for feature in range(1 if task.sifted else len(columns)):
        _merge_column(columns[feature], task, spare if last_child else columns[feature][start:])
        if last_child:
            copy(spare[:size], columns[feature][start:])
    return start, start + size, max(task.free, start + size)


@helper
def _count(
    node: Record,
    stats: Array,
    entries: Array,
    cases: Array,
    targets: Array,
    work: Workspace,
    settings: Settings,
) -> float:
    """Fill in the node's weight and stats. Returns the unit of the gains to come."""
    regression, sums = settings.criterion == SQUARED_ERROR, work.sums[NODE_SUMS]
    gain_unit = _standardise(stats, entries, cases, targets) if regression else 1.0
    clear(sums)
    weight, whole_rows = 0.0, len(entries) < len(work.logs)
    for index in range(len(entries)):
        case = cases[case_of(entries[index])]
        weight += case.weight
        whole_rows &= case.weight == 1
        sums[case.label] += case.amount
    node.weight = work.totals[0].weight = weight
    work.totals[0].whole_rows = whole_rows
    if not regression:
        for label in range(len(sums)):
            stats[label] = sums[label]
    return gain_unit


@helper
def _standardise(stats: Array, entries: Array, cases: Array, targets: Array) -> float:
    """Centre targets on the node's own mean, so that large ones lose no digits."""
    origin, weight, offset, squares = targets[case_of(entries[0])], 0.0, 0.0, 0.0
    for index in range(len(entries)):
        row = case_of(entries[index])
        weight += cases[row].weight
        offset += cases[row].weight * (targets[row] - origin)
    offset /= weight
    for index in range(len(entries)):
        row = case_of(entries[index])
        squares += cases[row].weight * (targets[row] - origin - offset) ** 2
    stats[MEAN], stats[SQUARES] = origin + offset, squares
    scale = np.sqrt(weight / squares) if squares > 0 else 0.0
    for index in range(len(entries)):
        row = case_of(entries[index])
        cases[row].amount = cases[row].weight * (targets[row] - origin - offset) * scale
    return squares / weight


@helper
def _assign_branches(tree: Tree, node: Record, values: Array, entries: Array, cases: Array) -> None:
    """Unknown rows get the branch after the last. Children get their rows and shares."""
    known = 0.0
    for index in range(len(entries)):
        row = case_of(entries[index])
        branch = branch_of(node, tree.routes, values[row])
        cases[row].branch = node.child_count if branch == UNKNOWN else branch
        if branch != UNKNOWN:
            child = tree.nodes[node.first_child + branch]
            child.rows += 1
            child.share += cases[row].weight
            known += cases[row].weight
    for index in children(node):
        tree.nodes[index].share /= known


@helper
def _queue_children(
    nodes: Array, node: Record, start: int, end: int, free: int, tasks: Array, starts: Array
) -> None:
    """Lay the range out as lighter children, heaviest child, shared rows."""
    heaviest, shared_start = as_int(node.first_child), start
    for child in children(node):
        shared_start += nodes[child].rows
        if nodes[child].share > nodes[heaviest].share:
            heaviest = child
    starts[node.child_count] = shared_start - start
    position = shared_start
    for turn in range(node.child_count):
        child = heaviest if turn == 0 else node.first_child + turn
        if turn > 0 and child == heaviest:
            child = node.first_child
        task = tasks[turn]
        task.node, task.start, task.end = child, position - nodes[child].rows, position
        task.shared_start, task.shared_end, task.free = shared_start, end, free
        task.sifted = False
        position = task.start
        starts[child - node.first_child] = position - start


@helper
def _partition(branches: int, start: int, end: int, columns: int, arrays: _Arrays) -> None:
    starts, positions = arrays.positions[0][: branches + 1], arrays.positions[1]
    for feature in range(columns):
        column = arrays.columns[feature][start:end]
        if feature > 0 and _is_spent(column):
            continue
        copy(starts, positions)
        distribute(column, arrays.cases, positions, arrays.spare)
        copy(arrays.spare[: end - start], column)
    for position in range(start + starts[branches], end):
        arrays.whole_weights[position] = arrays.cases[case_of(arrays.columns[0, position])].weight


@helper
def _sift(heavy: Record, light: Record, first_child: int, arrays: _Arrays) -> None:
    """Give two children all but the first column where `_gather` would put it, in one pass."""
    start, end, shared = light.start, light.shared_end, light.shared_end - light.shared_start
    size = light.end - light.start + shared
    if shared and light.free + size > arrays.columns.shape[1]:
        raise OutOfRoom
    for position in range(start, end):
        row = case_of(arrays.columns[0, position])
        child = first_child + arrays.cases[row].branch
        arrays.sides[row] = STAY * (child != light.node) + LEAVE * (child != heavy.node)
    for feature in range(1, len(arrays.columns)):
        column = arrays.columns[feature]
        leaving = column[light.free : light.free + size] if shared else arrays.spare[:size]
        if _is_spent(column[start:end]):
            copy(column[start : start + size], leaving)
            continue
        sift(column[start:end], arrays.sides, leaving)
        if not shared:
            copy(leaving, column[start:])
    heavy.sifted = light.sifted = True


@helper
def _is_spent(column: Array) -> bool:
    """No test below can use it. It need not list the right rows: the first column does."""
    return rank_of(column[0]) == rank_of(column[-1])
