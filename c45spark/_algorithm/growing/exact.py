"""Grow trees from rows in memory, depth first, trying every threshold."""

import numpy as np

from ..fragments import FRAGMENT
from ..jit import Array, Record, helper, inlined, kernel
from ..routing import Rows
from ..settings import MOMENTS, Features, Settings, gain_unit_for
from ..splitting.entries import (
    CASE,
    NODE_SUMS,
    UNKNOWN_RANK,
    Workspace,
    case_of,
    clear,
    new_workspace,
    rank_of,
)
from ..splitting.noise import note_scale
from ..splitting.rule import (
    add_branches,
    add_threshold,
    choose_feature,
    score_feature,
    score_features,
)
from ..splitting.thresholds import set_threshold
from ..tree import LEAF, MEAN, OPEN, SQUARES, Tree, new_tree, open_if_splittable, until_it_fits
from .columns import COPY, sort_columns
from .dividing import (
    BATCH_SIZE,
    ORIGIN,
    TASK,
    Stack,
    assign_branches,
    count_fragments,
    push_children,
)


def grow_exactly(
    rows: Rows, sizes: Array, roots: Tree, features: Array, width: int, settings: Settings
) -> Tree:
    """Grow one tree on each run of `sizes` rows. The `roots` give their places in a tree."""
    return grow_with_candidates(rows, sizes, roots, features, width, settings)[0]


def grow_with_candidates(
    rows: Rows, sizes: Array, roots: Tree, features: Array, width: int, settings: Settings
) -> tuple[Tree, Array]:
    """Also each feature's CANDIDATE at the last node that was scored."""
    labels = 1 if settings.stats_kind == MOMENTS else width
    work = new_workspace(
        features, labels, min(rows.weights.sum(), sizes.max()), sizes.max(), settings
    )

    def attempt(room: int) -> Tree:
        tree = new_tree(len(sizes), width, room)
        for inherited in ("depth", "exclusion"):
            tree.nodes[inherited][: len(sizes)] = roots.nodes[inherited]
        tree.working["path"][: len(sizes)] = roots.working["path"]
        stack = _new_stack(rows, sizes, features["codes"], room, len(work.groups) + 1)
        stack.cases["label"][: len(rows.weights)] = rows.targets if labels > 1 else 0
        _grow(tree, rows, features, stack, work, settings)
        return tree

    return until_it_fits(attempt, 2 * len(rows.weights) + 64), work.candidates


def _new_stack(rows: Rows, sizes: Array, codes: Array, room: int, branches: int) -> Stack:
    count, largest = len(rows.weights), sizes.max()
    columns = sort_columns(rows.values, sizes, codes, _case_room(rows, sizes, room))
    cases, origins = np.empty(columns.shape[1], CASE), np.empty(columns.shape[1], ORIGIN)
    cases["weight"][:count] = cases["amount"][:count] = rows.weights
    origins["row"][:count] = np.arange(count)
    origins["part"][:count] = rows.parts if len(rows.parts) else 1
    origins["key"][:count] = rows.keys if len(rows.keys) else 0
    tasks = np.zeros(len(sizes) + room, TASK)
    roots = tasks[: len(sizes)]
    roots["node"], roots["end"] = np.arange(len(sizes)), np.cumsum(sizes)
    roots["start"] = roots["end"] - sizes
    return Stack(
        columns,
        cases,
        origins,
        tasks,
        tested=np.empty(largest),
        firsts=np.empty(largest + 1, np.uint32),
        copies=np.empty(BATCH_SIZE * largest, COPY),
        moves=np.empty((largest, 2), np.int32),
        whole_moves=np.empty(largest, np.int32),
        fragments=np.empty(branches, FRAGMENT),
        starts=np.empty(branches, np.int64),
        positions=np.empty(branches, np.int64),
    )


def _case_room(rows: Rows, sizes: Array, node_room: int) -> int:
    """Only shared rows can make the waiting nodes' cases outnumber those of their root."""
    if np.isnan(rows.values.min()):
        return min(2 * node_room, 64 * len(rows.weights))
    return int(sizes.max()) + 2


@kernel
def _grow(
    tree: Tree, rows: Rows, features: Features, stack: Stack, work: Workspace, settings: Settings
) -> None:
    waiting = tree.used[0]
    while waiting:
        waiting -= 1
        task = stack.tasks[waiting]
        if task.next_child or _split(tree, task, rows, features, stack, work, settings):
            waiting = push_children(tree, waiting, stack, settings)


@helper
def _split(
    tree: Tree,
    task: Record,
    rows: Rows,
    features: Array,
    stack: Stack,
    work: Workspace,
    settings: Settings,
) -> bool:
    """Count the node, and give it a test and children. Returns False if it stays a leaf."""
    node, stats = tree.nodes[task.node], tree.stats[task.node]
    cases, origins = stack.cases[task.start : task.end], stack.origins[task.start : task.end]
    gain_unit = _count(node, stats, cases, origins, rows, work, settings)
    open_if_splittable(node, stats, settings)
    if node.feature != OPEN:
        return False
    columns = (stack.columns, task.start, task.end, cases)
    path = tree.working[task.node].path
    score_features(_score_column, columns, path, node.exclusion, features, work, settings)
    feature = choose_feature(node, work.candidates, features, gain_unit, settings)
    if feature == LEAF:
        return False
    entries, values = stack.columns[feature][task.start : task.end], rows.values[feature]
    winner, categories = work.candidates[feature], features[feature].categories
    if categories:
        groups = score_feature(entries, cases, features[feature], work, settings, winner)
        _name_groups(work.groups[:groups], entries, origins, values)
        add_branches(tree, task.node, work.groups[:groups], categories, settings)
    else:
        low, high = origins[case_of(entries[winner.cut])], origins[case_of(entries[winner.cut + 1])]
        set_threshold(node, values[low.row], values[high.row], settings)
        add_threshold(tree, task.node, winner)
    assign_branches(tree, node, values, cases, origins, stack.tested, settings)
    count_fragments(tree, task.node, origins, stack.fragments, settings.min_fragment)
    return True


@inlined
def _score_column(
    node: tuple[Array, int, int, Array],
    index: int,
    feature: Record,
    work: Workspace,
    settings: Settings,
) -> None:
    columns, start, end, cases = node
    score_feature(columns[index][start:end], cases, feature, work, settings, work.candidates[index])


@helper
def _name_groups(groups: Array, entries: Array, origins: Array, values: Array) -> None:
    """Replace each group's rank by its category's code."""
    index = 0
    for number in range(len(groups)):
        group = groups[number]
        while rank_of(entries[index]) != group.category:
            index += 1
        if group.category != UNKNOWN_RANK:
            group.category = values[origins[case_of(entries[index])].row]


@helper
def _count(
    node: Record,
    stats: Array,
    cases: Array,
    origins: Array,
    rows: Rows,
    work: Workspace,
    settings: Settings,
) -> float:
    """Fill in the node's weight and stats. Returns the unit of the gains to come."""
    are_moments, sums = settings.stats_kind == MOMENTS, work.sums[NODE_SUMS]
    gain_unit = 1.0
    if are_moments:
        variance = _standardise(stats, cases, origins, rows.targets, rows.singles)
        note_scale(stats[MEAN], variance, work.totals[0], settings)
        gain_unit = gain_unit_for(stats[MEAN], variance, settings)
    clear(sums)
    weight, whole_rows = 0.0, len(cases) < len(work.logs)
    for index in range(len(cases)):
        case = cases[index]
        weight += case.weight
        whole_rows &= case.weight == 1
        sums[case.label] += case.amount
        if len(work.labels):
            work.labels[index] = case.label
    node.weight = work.totals[0].weight = weight
    work.totals[0].whole_rows = whole_rows
    if not are_moments:
        for label in range(len(sums)):
            stats[label] = sums[label]
    return gain_unit


@helper
def _standardise(
    stats: Array, cases: Array, origins: Array, targets: Array, singles: Array
) -> float:
    """Centre targets on the node's own mean, so that large ones lose no digits.

    Returns their variance.
    """
    first, weight, offset, squares = targets[origins[0].row], 0.0, 0.0, 0.0
    for index in range(len(cases)):
        case = cases[index]
        case.amount, case.error = targets[origins[index].row] - first, 0.0
        case.single = singles[origins[index].row] if len(singles) else 1.0
        weight += case.weight
        offset += case.weight * case.amount
    offset /= weight
    for index in range(len(cases)):
        squares += cases[index].weight * (cases[index].amount - offset) ** 2
    stats[MEAN], stats[SQUARES] = first + offset, squares
    scale = np.sqrt(weight / squares) if squares > 0 else 0.0
    for index in range(len(cases)):
        cases[index].amount = cases[index].weight * (cases[index].amount - offset) * scale
    return squares / weight
