"""Joining trees that were grown apart, and tidying up after pruning."""

from collections.abc import Sequence

import numpy as np

from .fragments import set_shares
from .jit import Array, Int64s, Record, helper, kernel
from .tree import (
    MAX_NODES,
    UNKNOWN,
    UNLISTED,
    Tree,
    children,
    children_of,
    copy_node,
    new_tree,
    nodes_under,
    runs_from,
    too_many_nodes,
    with_room,
)


def graft(tree: Tree, forests: Sequence[tuple[Array, Tree]]) -> Tree:
    """Put each forest's roots in the place of the given nodes.

    A forest that is finished has working records only for its roots.
    """
    room = sum(int(forest.used.max()) for _, forest in forests)
    if tree.used[0] + room > MAX_NODES:
        raise too_many_nodes(MAX_NODES, "tree")
    tree = with_room(tree, room)
    for roots, forest in forests:
        (start, route_start), (size, route_count) = tree.used, forest.used
        nodes = forest.nodes[:size].copy()
        nodes["first_child"] += start - len(roots)
        nodes["first_route"] += route_start
        for of_the_branch in ("share", "band_start"):
            nodes[of_the_branch][: len(roots)] = tree.nodes[of_the_branch][roots]
        working = forest.working[:size].copy()
        working["share_end"][: len(roots)] = tree.working["share_end"][roots]
        node_ids = np.concatenate([roots, start + np.arange(size - len(roots))])
        tree.nodes[node_ids] = nodes
        tree.stats[node_ids] = forest.stats[:size]
        tree.working[node_ids[: len(working)]] = working
        tree.routes[route_start : route_start + route_count] = forest.routes[:route_count]
        tree.used[:] += size - len(roots), route_count
    return with_room(tree, 0)


def compact(tree: Tree, roots: int = 1, first: int = 0) -> Tree:
    """The trees of some roots, renumbered level by level.

    They have no cut-off nodes and no working records. Only a given test keeps an empty branch.
    """
    tidy = new_tree(roots, tree.stats.shape[1], int(tree.used.max()))
    tidy.nodes[:roots] = tree.nodes[first : first + roots]
    tidy.stats[:roots] = tree.stats[first : first + roots]
    _compact(tree, tidy, np.zeros(tree.nodes["child_count"].max() + 1, np.int64))
    return finished(tidy)


def without_cut_nodes(tree: Tree) -> Tree:
    """One tree, whose other nodes stay as they are and keep their order."""
    return renumbered(tree, nodes_under(tree, 0))


def renumbered(tree: Tree, order: Array) -> Tree:
    """Just those nodes, in that order. Siblings must stay together, and behind their parent."""
    nodes, new_ids = tree.nodes[order], np.zeros(len(tree.nodes), np.int32)
    new_ids[order] = np.arange(len(order))
    tests, counts = nodes["feature"] >= 0, nodes["route_count"]
    nodes["first_child"][tests] = new_ids[nodes["first_child"][tests]]
    routes = tree.routes[runs_from(nodes["first_route"], counts)]
    nodes["first_route"] = np.cumsum(counts) - counts
    return Tree(nodes, tree.stats[order], routes, np.array([len(nodes), len(routes)]))


def finished(tree: Tree) -> Tree:
    """A copy with neither spare room nor working records."""
    nodes, routes = tree.used
    return Tree(
        tree.nodes[:nodes].copy(),
        tree.stats[:nodes].copy(),
        tree.routes[:routes].copy(),
        tree.used.copy(),
    )


def with_ranks_as_routes(tree: Tree, counts: dict[int, int]) -> Tree:
    """Turn the thresholds of ordered features, given with their numbers of codes, into routes."""
    is_ranked = np.isin(tree.nodes["feature"], list(counts))
    tests = np.flatnonzero(is_ranked & (tree.nodes["route_count"] == 0))
    if not len(tests):
        return tree
    tree = with_room(tree, sum(counts[feature] for feature in tree.nodes["feature"][tests]))
    for index in tests:
        node = tree.nodes[index]
        codes = np.arange(counts[node["feature"]])
        routes = tree.routes[tree.used[1] :][: len(codes)]
        routes["category"], routes["branch"] = codes, codes > node["threshold"]
        node["first_route"], node["route_count"], node["grouped"] = tree.used[1], len(codes), True
        if node["missing"] != UNKNOWN and node["rest"] == UNLISTED:
            node["rest"] = tree.nodes["weight"][node["first_child"] :][:2].argmax()
        tree.used[1] += len(codes)
    return finished(tree)


def parents(tree: Tree) -> Array:
    """Each node's parent in a finished tree; -1 at the root."""
    above, nodes = np.full(len(tree.nodes), -1), np.arange(len(tree.nodes))
    above[children_of(tree, nodes)] = np.repeat(nodes, tree.nodes["child_count"])
    return above


@kernel
def _compact(tree: Tree, tidy: Tree, new_branch: Int64s) -> None:
    index = 0
    while index < tidy.used[0]:
        node = tidy.nodes[index]
        if node.feature >= 0:
            _copy_children(tree, tidy, node, new_branch)
            _copy_routes(tree, tidy, node, new_branch)
        index += 1


@helper
def _copy_children(tree: Tree, tidy: Tree, node: Record, new_branch: Array) -> None:
    first = tidy.used[0]
    for child in children(node):
        new_branch[child - node.first_child] = UNLISTED
        if node.given or tree.nodes[child].weight > 0:
            position = tidy.used[0]
            tidy.used[0] += 1
            new_branch[child - node.first_child] = position - first
            copy_node(tree, child, tidy, position)
            tidy.nodes[position].depth = node.depth + 1
            if not node.given:
                tidy.nodes[position].share = tidy.nodes[position].weight
    node.first_child, node.child_count = first, tidy.used[0] - first
    set_shares(tidy.nodes, tidy.working, node)


@helper
def _copy_routes(tree: Tree, tidy: Tree, node: Record, new_branch: Array) -> None:
    first = tidy.used[1]
    for index in range(node.first_route, node.first_route + node.route_count):
        route = tree.routes[index]
        if new_branch[route.branch] != UNLISTED:
            copy = tidy.routes[tidy.used[1]]
            copy.category, copy.branch = route.category, new_branch[route.branch]
            tidy.used[1] += 1
    node.first_route, node.route_count = first, tidy.used[1] - first
    if node.rest != UNLISTED:
        node.rest = new_branch[node.rest]
    if node.missing != UNKNOWN:
        node.missing = new_branch[node.missing]
