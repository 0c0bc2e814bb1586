"""C4.5's pessimistic pruning with subtree raising, which needs the rows."""

from typing import Annotated, NamedTuple

import numpy as np

from ..jit import (
    Array,
    ArrayOf,
    Floats,
    FloatTable,
    Int64s,
    Record,
    as_bool,
    as_int,
    helper,
    kernel,
)
from ..routing import Rows
from ..settings import TIE, Settings
from ..splitting.entries import clear
from ..tree import (
    Tree,
    children,
    make_leaf,
    move_node,
    until_it_fits,
    with_room,
)
from .leaf_errors import Confidence, estimated_cost, prefers
from .walk import FRESH, VISIT, Walk, add_counts, begin, group_rows, new_walk, next_child


class Judge(NamedTuple):
    """What a leaf's estimate depends on, besides its rows."""

    costs: FloatTable
    confidence: Confidence


def prune_with_raising(
    forest: Tree,
    rows: Rows,
    sizes: Array,
    features: Array,
    judge: Judge,
    settings: Settings,
) -> Tree:
    """Prune each root's tree with its run of `sizes` rows."""
    count, first_room = len(rows.weights), int(forest.used[0]) + 64

    def attempt(room: int) -> Tree:
        tree = with_room(forest, room)
        spare_room = 32 * count * (room // first_room) if settings.min_fragment else 0
        walk = new_walk(rows, spare_room, features["categories"].max() + 4, settings)
        visits = np.zeros(forest.nodes["depth"].max() + 2, VISIT)
        _prune(tree, sizes, walk, visits, np.zeros(tree.stats.shape[1]), judge)
        return tree

    return until_it_fits(attempt, first_room)


@kernel
def _prune(
    tree: Tree,
    sizes: Int64s,
    walk: Walk,
    visits: Annotated[Array, ArrayOf(VISIT)],
    counts: Floats,
    judge: Judge,
) -> None:
    end = 0
    for root in range(len(sizes)):
        end += sizes[root]
        begin(visits[0], root, end - sizes[root], end, len(walk.spare), len(walk.spare))
        _prune_root(tree, walk, visits, counts, judge)


@helper
def _prune_root(tree: Tree, walk: Walk, visits: Array, counts: Array, judge: Judge) -> None:
    depth = 0
    while depth >= 0:
        visit = visits[depth]
        node = tree.nodes[visit.node]
        if visit.branch == FRESH:
            _recount(tree, visit, walk, judge)
            if node.feature < 0:
                depth -= 1
                continue
            group_rows(tree, visit, walk, as_bool(False))
        if next_child(tree, visit, visits[depth + 1], walk):
            depth += 1
        elif _decide(tree, visits[depth:], walk, counts, judge):
            depth -= 1


@helper
def _recount(tree: Tree, visit: Record, walk: Walk, judge: Judge) -> None:
    node, counts, working = tree.nodes[visit.node], tree.stats[visit.node], tree.working[visit.node]
    clear(counts)
    node.weight = add_counts(visit, walk, counts)
    working.errors = estimated_cost(counts, node.weight, judge.costs, judge.confidence)
    working.shares_rows = False


@helper
def _decide(tree: Tree, visits: Array, walk: Walk, counts: Array, judge: Judge) -> bool:
    """Keep, cut or raise, once the children are pruned. False if it must be pruned afresh."""
    visit = visits[0]
    node, working = tree.nodes[visit.node], tree.working[visit.node]
    as_leaf, as_is, shares_rows = working.errors, 0.0, visit.unknown > 0
    largest = as_int(node.first_child)
    for index in children(node):
        as_is += tree.working[index].errors
        shares_rows |= tree.working[index].shares_rows
        if tree.nodes[index].share >= tree.nodes[largest].share - TIE:
            largest = index
    raised = as_leaf
    if tree.nodes[largest].feature >= 0:
        raised = _errors_if_raised(tree, largest, visits, walk, counts, judge)
    if prefers(as_leaf, raised) and prefers(as_leaf, as_is):
        make_leaf(node)
    elif prefers(raised, as_is):
        # These belong to the place in the tree. `compact` then corrects the depths below it.
        depth, share, rows = node.depth, node.share, working.rows
        move_node(tree, largest, visit.node)
        node.depth, node.share, working.rows = depth, share, rows
        visit.branch = FRESH
        return False
    else:
        working.errors, working.shares_rows = as_is, shares_rows
    return True


@helper
def _errors_if_raised(
    tree: Tree, child: int, visits: Array, walk: Walk, counts: Array, judge: Judge
) -> float:
    """The estimated errors of a child's subtree, given all of its parent's rows.

    If no row so far took several branches, the stored counts stay valid, and only the other
    children's rows need to go down. That keeps long chains of tests from costing depth².
    """
    parent = visits[0]
    on_top = parent.unknown == 0 and not tree.working[child].shares_rows
    end = parent.start + _move_others_first(tree, parent, child, walk) if on_top else parent.end
    begin(visits[1], child, parent.start, end, parent.free_order, parent.free_cases)
    total, depth = tree.working[child].errors if on_top else 0.0, 1
    while depth > 0:
        visit = visits[depth]
        node = tree.nodes[visit.node]
        if node.feature < 0:
            for label in range(len(counts)):
                counts[label] = tree.stats[visit.node, label] if on_top else 0.0
            weight = add_counts(visit, walk, counts)
            counted = tree.working[visit.node].errors if on_top else 0.0
            total += estimated_cost(counts, weight, judge.costs, judge.confidence) - counted
            depth -= 1
            continue
        if visit.branch == FRESH:
            group_rows(tree, visit, walk, on_top)
        depth += 1 if next_child(tree, visit, visits[depth + 1], walk) else -1
    return total


@helper
def _move_others_first(tree: Tree, parent: Record, child: int, walk: Walk) -> int:
    """The rows lie in branch order. Move the child's to the end; return the others' count."""
    rows, start = walk.order[parent.start : parent.end], 0
    for sibling in range(tree.nodes[parent.node].first_child, child):
        start += tree.working[sibling].rows
    own = tree.working[child].rows
    for position in range(start, len(rows) - own):
        rows[position], rows[position + own] = rows[position + own], rows[position]
    return int(len(rows) - own)
