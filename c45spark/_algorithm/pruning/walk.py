"""Walking training rows down a tree, in place, for subtree raising.

A visit owns a range of the row order, grouped as unknown rows and then each branch's rows.
The unknown rows travel along that range from branch to branch, scaled on the way in and
back on the way out, so memory does not grow with the parts that they are split into.
With a least fragment they are few, and the branches get new ranges above the visit's instead.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ..fragments import FRAGMENT, Fragments, set_shares, share_row
from ..jit import Array, ArrayOf, Floats, FloatTable, Int64s, Record, UInt32s, as_int, helper
from ..routing import Rows, gather_values
from ..settings import Settings, on_grid
from ..tree import (
    UNKNOWN,
    UNLISTED,
    OutOfRoom,
    Tree,
    add_children,
    branch_of,
    children,
    move_node,
)

# `unknown` counts the visit's rows with no value, and `travelling` those that go to every branch.
# The next four say where the unused order and cases begin: for the visit, and for those below.
VISIT = np.dtype(
    [(name, "i8") for name in ("node", "start", "end", "unknown", "travelling", "branch", "cursor")]
    + [(name, "i8") for name in ("free_order", "free_cases", "order_below", "cases_below")]
    + [("share", "f8")]
)
WALK_CASE = np.dtype(
    [
        ("weight", "f8"),
        ("part", "f8"),
        ("key", "u8"),
        ("row", "u4"),
        ("label", "i4"),
        ("branch", "i4"),
    ],
    align=True,
)
FRESH = -2  # A visit's branch before its rows are grouped.


class Walk(NamedTuple):
    values: FloatTable  # (features, rows)
    cases: Annotated[Array, ArrayOf(WALK_CASE)]
    order: UInt32s
    spare: UInt32s
    tested: Floats  # The values that a test reads, of a visit's rows.
    positions: Int64s  # One for each category, and three more.
    fragments: Fragments
    weight_step: float
    min_fragment: float


def new_walk(rows: Rows, room: int, branches: int, settings: Settings) -> Walk:
    """`room` is for the order of the fragments that are drawn."""
    count = len(rows.weights)
    cases, order = np.empty(count + room // 4, WALK_CASE), np.empty(count + room, np.uint32)
    whole = cases[:count]
    whole["weight"], whole["label"] = rows.weights, rows.targets
    whole["part"] = rows.parts if len(rows.parts) else 1
    whole["key"] = rows.keys if len(rows.keys) else 0
    whole["row"] = order[:count] = np.arange(count)
    return Walk(
        values=rows.values,
        cases=cases,
        order=order,
        spare=np.empty(count, np.uint32),
        tested=np.empty(count),
        positions=np.zeros(branches, np.int64),
        fragments=np.empty(branches, FRAGMENT),
        weight_step=settings.weight_step,
        min_fragment=settings.min_fragment,
    )


@helper
def begin(visit: Record, node: int, start: int, end: int, free_order: int, free_cases: int) -> None:
    visit.node, visit.start, visit.end, visit.branch = node, start, end, FRESH
    visit.free_order, visit.free_cases = free_order, free_cases


@helper
def add_counts(visit: Record, walk: Walk, counts: Array) -> float:
    """Add the visit's rows to the class counts, and return the counts' total."""
    for position in range(visit.start, visit.end):
        case = walk.cases[walk.order[position]]
        counts[case.label] += on_grid(case.weight, walk.weight_step)
    total = 0.0
    for label in range(len(counts)):
        total += counts[label]
    return total


@helper
def group_rows(tree: Tree, visit: Record, walk: Walk, on_top: bool) -> None:
    """Group the rows by branch, and set the children's rows and shares.

    With `on_top`, shares also count the weight that the children already hold.
    """
    node, rows = tree.nodes[visit.node], walk.order[visit.start : visit.end]
    while not _find_branches(node, tree, rows, walk):
        _add_missing_branches(tree, visit.node, rows, walk)
    for index in children(node):
        child = tree.nodes[index]
        child.share = child.weight if on_top else 0.0
        tree.working[index].rows = 0
    visit.unknown = len(rows)
    for position in range(len(rows)):
        case = walk.cases[rows[position]]
        if case.branch != UNKNOWN:
            tree.working[node.first_child + case.branch].rows += 1
            tree.nodes[node.first_child + case.branch].share += on_grid(
                case.weight, walk.weight_step
            )
            visit.unknown -= 1
    set_shares(tree.nodes, tree.working, node)
    visit.branch, visit.order_below, visit.cases_below = -1, visit.free_order, visit.free_cases
    if visit.unknown and walk.min_fragment:
        _copy_to_children(tree, visit, rows, walk)
    else:
        _group_in_place(tree.working, node, visit, rows, walk)


@helper
def _group_in_place(working: Array, node: Record, visit: Record, rows: Array, walk: Walk) -> None:
    walk.positions[0], start = 0, visit.unknown
    for index in children(node):
        walk.positions[1 + index - node.first_child] = start
        start += working[index].rows
    for position in range(len(rows)):
        group = 1 + walk.cases[rows[position]].branch
        walk.spare[walk.positions[group]] = rows[position]
        walk.positions[group] += 1
    for position in range(len(rows)):
        rows[position] = walk.spare[position]
    visit.travelling, visit.cursor = visit.unknown, visit.start + visit.unknown


@helper
def _copy_to_children(tree: Tree, visit: Record, rows: Array, walk: Walk) -> None:
    """Make a new case of each drawn fragment, and list each child's cases in a new range."""
    nodes, working, node = tree.nodes, tree.working, tree.nodes[visit.node]
    for position in range(len(rows)):
        if walk.cases[rows[position]].branch == UNKNOWN:
            _add_fragments(nodes, working, visit, walk.cases[rows[position]], walk)
    for index in children(node):
        walk.positions[index - node.first_child] = visit.order_below
        visit.order_below += working[index].rows
    if visit.order_below > len(walk.order):
        raise OutOfRoom
    for position in range(len(rows) + visit.cases_below - visit.free_cases):
        if position < len(rows):
            index = as_int(rows[position])
        else:
            index = visit.free_cases + position - len(rows)
        branch = walk.cases[index].branch
        if branch != UNKNOWN:
            walk.order[walk.positions[branch]] = index
            walk.positions[branch] += 1
    visit.travelling, visit.cursor = 0, visit.free_order


@helper
def _add_fragments(nodes: Array, working: Array, visit: Record, case: Record, walk: Walk) -> None:
    node, key, least = nodes[visit.node], case.key, walk.min_fragment
    count = share_row(
        nodes, working, visit.node, children(node), case.part, key, least, walk.fragments
    )
    if visit.cases_below + count > len(walk.cases):
        raise OutOfRoom
    for number in range(count):
        fragment, copy = walk.fragments[number], walk.cases[visit.cases_below + number]
        copy.weight = on_grid(case.weight * fragment.factor, walk.weight_step)
        copy.part, copy.row, copy.label = fragment.part, case.row, case.label
        copy.key, copy.branch = key, fragment.node - node.first_child
        working[fragment.node].rows += 1
    visit.cases_below += count


@helper
def _find_branches(node: Record, tree: Tree, rows: Array, walk: Walk) -> bool:
    """Note each case's branch. Returns False if some category has none."""
    for position in range(len(rows)):
        walk.spare[position] = walk.cases[rows[position]].row
    gather_values(walk.values[node.feature], walk.spare[: len(rows)], walk.tested)
    all_listed = True
    for position in range(len(rows)):
        branch = branch_of(node, tree.nodes, tree.routes, walk.tested[position])
        walk.cases[rows[position]].branch = branch
        all_listed &= branch != UNLISTED
    return all_listed


@helper
def _add_missing_branches(tree: Tree, parent: int, rows: Array, walk: Walk) -> None:
    """Empty leaves are not stored, so make those that new rows are about to fill."""
    node = tree.nodes[parent]
    old_child, old_count = as_int(node.first_child), as_int(node.child_count)
    old_route, route_count = node.first_route, node.route_count
    if node.grouped:
        add_children(tree, parent, old_count + 1, as_int(0))
        node.first_route, node.route_count, node.rest = old_route, route_count, old_count
        for branch in range(old_count):
            move_node(tree, old_child + branch, node.first_child + branch)
        return
    absent, added = -2, -1  # A category's source is one of these, or its old child.
    sources, count = walk.positions, old_count
    for category in range(len(sources)):
        sources[category] = absent
    for index in range(old_route, old_route + route_count):
        sources[tree.routes[index].category] = old_child + tree.routes[index].branch
    for position in range(len(rows)):
        if walk.cases[rows[position]].branch == UNLISTED:
            category = int(walk.values[node.feature, walk.cases[rows[position]].row])
            count += sources[category] == absent
            sources[category] = added
    add_children(tree, parent, count, count)
    branch = 0
    for category in range(len(sources)):
        if sources[category] != absent:
            route = tree.routes[node.first_route + branch]
            route.category, route.branch = category, branch
            if sources[category] != added:
                move_node(tree, sources[category], node.first_child + branch)
            branch += 1


@helper
def next_child(tree: Tree, visit: Record, below: Record, walk: Walk) -> bool:
    """Begin the visit of the next child that gets rows, if there is one."""
    node = tree.nodes[visit.node]
    if visit.branch >= 0 and visit.travelling:
        _take_back_unknown(walk.order[below.start : below.end], node.feature, visit.share, walk)
    while visit.branch + 1 < node.child_count:
        visit.branch += 1
        index = node.first_child + visit.branch
        child, rows = tree.nodes[index], tree.working[index].rows
        if child.share > 0 and rows + visit.travelling > 0:
            start = visit.cursor - visit.travelling
            for position in range(start, visit.cursor):
                walk.cases[walk.order[position]].weight *= child.share
            visit.share = child.share
            visit.cursor += rows
            begin(below, index, start, visit.cursor, visit.order_below, visit.cases_below)
            return True
    return False


@helper
def _take_back_unknown(rows: Array, feature: int, share: float, walk: Walk) -> None:
    """Restore the unknown rows' weights and move them to the end."""
    known = 0
    for position in range(len(rows)):
        row = rows[position]
        if np.isnan(walk.values[feature, walk.cases[row].row]):
            walk.cases[row].weight /= share
        else:
            rows[position], rows[known] = rows[known], row
            known += 1
