"""Changing a finished tree. A node keeps its id unless nodes before it are cut off."""

from collections.abc import Mapping

import numpy as np

from .assembly import finished, parents, without_cut_nodes
from .estimates import levels_below_root
from .jit import Array
from .tree import LEAF, MEAN, Tree, children_of, routes_of, with_leaves, with_room

# The fields that say what a node's test is, and why it was chosen.
_OF_A_TEST = [
    *("feature", "child_count", "route_count", "rest", "missing", "grouped"),
    *("threshold", "below", "above", "gain", "split_info", "runner_up", "runner_up_ratio"),
]


def with_forced_leaf(tree: Tree, node: int) -> Tree:
    tree = without_cut_nodes(with_leaves(tree, np.array([node])))
    tree.nodes["forced"][node] = True
    return tree


def with_forced_test(tree: Tree, node: int, stump: Tree) -> Tree:
    """The test of the stump's root replaces all that is at the node. Its leaves are not counted."""
    tree, count = with_forced_leaf(tree, node), int(stump.nodes["child_count"][0])
    first, tree = len(tree.nodes), with_room(tree, count)
    leaves, parent = tree.nodes[first:], tree.nodes[node]
    parent["first_child"], tree.used[0] = first, first + count
    leaves["feature"], leaves["share"] = LEAF, 1 / count
    leaves["depth"], leaves["exclusion"] = parent["depth"] + 1, parent["exclusion"]
    tree.stats[first:, MEAN] = tree.stats[node, MEAN]
    return with_test_of(finished(tree), node, stump, 0)


def with_test_of(tree: Tree, node: int, source: Tree, index: int) -> Tree:
    """The node takes the test of another tree's node, and keeps its children and all below them."""
    nodes, test = tree.nodes.copy(), source.nodes[index]
    for field in _OF_A_TEST:
        nodes[field][node] = test[field]
    nodes["forced"][node], nodes["first_route"][node] = True, len(tree.routes)
    tree = tree._replace(nodes=nodes, routes=np.append(tree.routes, routes_of(source, index)))
    starts = source.nodes["band_start"][children_of(source, np.array([index]))]
    nodes["band_start"][children_of(tree, np.array([node]))] = starts
    return without_cut_nodes(tree)


def with_branches_in(stump: Tree, order: Array) -> Tree:
    """A test of categories in which each branch has the place that `order` gives it."""
    stump = stump._replace(nodes=stump.nodes.copy(), routes=stump.routes.copy())
    stump.routes["branch"] = order[stump.routes["branch"]]
    for field in ("rest", "missing"):
        if stump.nodes[field][0] >= 0:
            stump.nodes[field][0] = order[stump.nodes[field][0]]
    return stump


def with_new_codes(tree: Tree, old_codes: Mapping[int, Array]) -> Tree:
    """`old_codes` has, by feature, the code that each category had, or -1 if it is new."""
    nodes, routes = tree.nodes.copy(), [tree.routes]
    used = len(tree.routes)
    for test in np.flatnonzero(np.isin(nodes["feature"], list(old_codes))).tolist():
        node = nodes[test]
        old, codes = (
            tree.routes[node["first_route"] :][: node["route_count"]],
            old_codes[node["feature"]],
        )
        routed = np.flatnonzero(np.isin(codes, old["category"]))
        routes.append(old[np.searchsorted(old["category"], codes[routed])])
        routes[-1]["category"] = routed
        node["first_route"], node["route_count"] = used, len(routed)
        used += len(routed)
    return without_cut_nodes(tree._replace(nodes=nodes, routes=np.concatenate(routes)))


def with_new_classes(tree: Tree, places: Array, class_count: int) -> Tree:
    """`places` has the index that each of the tree's classes has among the new ones."""
    stats = np.zeros((len(tree.nodes), class_count))
    stats[:, places] = tree.stats
    return tree._replace(stats=stats)


def places_in(tree: Tree, top: Tree) -> Array:
    """The id that each node of its top has in a tree."""
    places, above = np.zeros(len(top.nodes), int), parents(top)
    for level in levels_below_root(top):
        branches = level - top.nodes["first_child"][above[level]]
        places[level] = tree.nodes["first_child"][places[above[level]]] + branches
    return places


def given_first(grown: Tree, given: Tree) -> Array:
    """The order of a grown tree's nodes in which those of its given top keep their ids."""
    places = places_in(grown, given)
    return np.concatenate([places, np.setdiff1d(np.arange(len(grown.nodes)), places)])


def with_given_marks(grown: Tree, given: Tree) -> Tree:
    """The first nodes are the given ones. Those that have not grown are forced as before."""
    tree = finished(grown)
    kept = tree.nodes[: len(given.nodes)]
    kept["forced"] = given.nodes["forced"] & (kept["feature"] == given.nodes["feature"])
    kept["given"] = False
    return tree
