"""C4.5's pessimistic pruning with subtree raising, which needs the rows."""

import numpy as np

from ..fragments import FRAGMENT
from ..jit import Array, Record, as_bool, as_int, helper, kernel
from ..routing import Rows
from ..settings import TIE, Settings
from ..splitting.entries import clear
from ..tree import (
    Tree,
    children,
    copy_node,
    heaviest_class,
    leaf_error,
    make_leaf,
    until_it_fits,
    with_room,
)
from .estimates import Confidence, estimated_errors, prefers
from .walk import FRESH, VISIT, WALK_CASE, Walk, add_counts, begin, group_rows, next_child


def prune_with_raising(
    forest: Tree,
    rows: Rows,
    sizes: Array,
    features: Array,
    confidence: Confidence,
    settings: Settings,
) -> Tree:
    """Prune each root's tree with its run of `sizes` rows."""
    count, first_room = len(rows.weights), int(forest.used[0]) + 64

    def attempt(room: int) -> Tree:
        tree = with_room(forest, room)
        spare_room = bool(settings.min_fragment) * 32 * count * (room // first_room)
        cases, order = (
            np.empty(count + spare_room // 4, WALK_CASE),
            np.empty(count + spare_room, np.uint32),
        )
        whole, branches = cases[:count], features["categories"].max() + 4
        whole["weight"], whole["label"] = rows.weights, rows.targets
        whole["part"] = rows.parts if len(rows.parts) else 1
        whole["key"] = rows.keys if len(rows.keys) else 0
        whole["row"] = order[:count] = np.arange(count)
        scratch = (
            np.empty(count, np.uint32),
            np.empty(count),
            np.zeros(branches, np.int64),
            np.empty(branches, FRAGMENT),
        )
        walk = Walk(
            rows.values,
            cases,
            order,
            *scratch,
            settings.weight_step,
            settings.min_fragment,
        )
        visits = np.zeros(forest.nodes["depth"].max() + 2, VISIT)
        _prune(tree, sizes, walk, visits, np.zeros(tree.stats.shape[1]), confidence)
        return tree

    return until_it_fits(attempt, first_room)


@kernel
def _prune(
    tree: Tree, sizes: Array, walk: Walk, visits: Array, counts: Array, confidence: Confidence
) -> None:
    end = 0
    for root in range(len(sizes)):
        end += sizes[root]
        begin(visits[0], root, end - sizes[root], end, len(walk.spare), len(walk.spare))
        _prune_root(tree, walk, visits, counts, confidence)


@helper
def _prune_root(
    tree: Tree, walk: Walk, visits: Array, counts: Array, confidence: Confidence
) -> None:
    depth = 0
    while depth >= 0:
        visit = visits[depth]
        node = tree.nodes[visit.node]
        if visit.branch == FRESH:
            _recount(node, tree.stats[visit.node], visit, walk, confidence)
            if node.feature < 0:
                depth -= 1
                continue
            group_rows(tree, visit, walk, as_bool(False))
        if next_child(tree, visit, visits[depth + 1], walk):
            depth += 1
        elif _decide(tree, visits[depth:], walk, counts, confidence):
            depth -= 1


@helper
def _recount(
    node: Record, counts: Array, visit: Record, walk: Walk, confidence: Confidence
) -> None:
    clear(counts)
    node.weight = add_counts(visit, walk, counts)
    node.label = heaviest_class(counts, node.weight, as_int(node.label))
    node.errors = estimated_errors(node.weight, leaf_error(node, counts), confidence)
    node.shares_rows = False


@helper
def _decide(tree: Tree, visits: Array, walk: Walk, counts: Array, confidence: Confidence) -> bool:
    """Keep, cut or raise, once the children are pruned. False if it must be pruned afresh."""
    visit = visits[0]
    node = tree.nodes[visit.node]
    as_leaf, as_is, shares_rows = node.errors, 0.0, visit.unknown > 0
    largest = as_int(node.first_child)
    for index in children(node):
        as_is += tree.nodes[index].errors
        shares_rows |= tree.nodes[index].shares_rows
        if tree.nodes[index].share >= tree.nodes[largest].share - TIE:
            largest = index
    raised = as_leaf
    if tree.nodes[largest].feature >= 0:
        raised = _errors_if_raised(tree, largest, visits, walk, counts, confidence)
    if prefers(as_leaf, raised) and prefers(as_leaf, as_is):
        make_leaf(node)
    elif prefers(raised, as_is):
        share, rows = node.share, node.rows
        copy_node(tree, largest, tree, visit.node)
        node.share, node.rows, visit.branch = share, rows, FRESH
        return False
    else:
        node.errors, node.shares_rows = as_is, shares_rows
    return True


@helper
def _errors_if_raised(
    tree: Tree, child: int, visits: Array, walk: Walk, counts: Array, confidence: Confidence
) -> float:
    """The estimated errors of a child's subtree, given all of its parent's rows.

    If no row so far took several branches, the stored counts stay valid, and only the other
    children's rows need to go down. That keeps long chains of tests from costing depth².
    """
    parent = visits[0]
    on_top = parent.unknown == 0 and not tree.nodes[child].shares_rows
    end = parent.start + _move_others_first(tree, parent, child, walk) if on_top else parent.end
    begin(visits[1], child, parent.start, end, parent.free_order, parent.free_cases)
    total, depth = tree.nodes[child].errors if on_top else 0.0, 1
    while depth > 0:
        visit = visits[depth]
        node = tree.nodes[visit.node]
        if node.feature < 0:
            for label in range(len(counts)):
                counts[label] = tree.stats[visit.node, label] if on_top else 0.0
            weight = add_counts(visit, walk, counts)
            errors = weight - counts[heaviest_class(counts, weight, as_int(node.label))]
            total += estimated_errors(weight, errors, confidence) - (node.errors if on_top else 0.0)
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
        start += tree.nodes[sibling].rows
    own = tree.nodes[child].rows
    for position in range(start, len(rows) - own):
        rows[position], rows[position + own] = rows[position + own], rows[position]
    return int(len(rows) - own)
