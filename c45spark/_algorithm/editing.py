"""Changing a finished tree. A node keeps its id unless nodes before it are cut off."""

from collections.abc import Mapping

import numpy as np

from .assembly import finished, parents, renumbered, without_cut_nodes
from .estimates import levels_below_root
from .jit import Array
from .tree import LEAF, MEAN, Tree, with_leaves, with_room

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
    test, tree = stump.nodes[0], with_forced_leaf(tree, node)
    (first, first_route), count = tree.used.tolist(), int(test["child_count"])
    tree = with_room(tree, max(count, len(stump.routes)))
    for field in _OF_A_TEST:
        tree.nodes[field][node] = test[field]
    tree.nodes["first_child"][node], tree.nodes["first_route"][node] = first, first_route
    tree.routes[first_route:][: len(stump.routes)] = stump.routes
    leaves = tree.nodes[first : first + count]
    leaves["feature"], leaves["depth"] = LEAF, tree.nodes["depth"][node] + 1
    leaves["share"] = 1 / count
    tree.stats[first : first + count, MEAN] = tree.stats[node, MEAN]
    tree.used[:] += count, len(stump.routes)
    return finished(tree)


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


def with_given_ids(grown: Tree, given: Tree) -> Tree:
    """A tree that grew from a given one, whose nodes keep their ids. The new ones follow."""
    places = places_in(grown, given)
    new = np.setdiff1d(np.arange(len(grown.nodes)), places)
    tree = renumbered(grown, np.concatenate([places, new]))
    kept = tree.nodes[: len(given.nodes)]
    kept["forced"] = given.nodes["forced"] & (kept["feature"] == given.nodes["feature"])
    kept["given"] = False
    return tree
