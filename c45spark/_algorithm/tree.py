"""A tree as flat arrays. A node's children are adjacent, and come after it."""

from collections.abc import Callable
from typing import Annotated, NamedTuple, TypeVar

import numpy as np

from .._errors import InputError
from .jit import Array, ArrayOf, FloatTable, Int64s, Record, helper
from .settings import MOMENTS, Settings, least_branch_weight, reaches

LEAF, OPEN = -1, -2  # in place of a feature: an open node still waits for its test
UNKNOWN, UNLISTED = -1, -2  # in place of a branch
UNSEEN = -1  # The code of a category that training never saw. A missing value is NaN.
# As stats, MOMENTS are the mean and the squared error around it. While they are counted, they are
# the weighted sums of d and d², where d is the target less some centre, and then the weight.
MEAN, SQUARES, WEIGHT = range(3)
MAX_NODES = 100_000_000
MAX_NODES_PER_TASK = 20_000_000

# What a fitted model holds about a node.
NODE = np.dtype(
    [
        ("feature", "i4"),
        ("first_child", "i4"),
        ("child_count", "i4"),
        ("first_route", "i4"),
        ("route_count", "i4"),  # 0 for a continuous test.
        ("rest", "i4"),  # The branch of categories with no route, or UNLISTED.
        ("missing", "i4"),  # The branch of a missing value, or UNKNOWN if the row is shared.
        ("depth", "i4"),
        ("runner_up", "i4"),
        ("grouped", "?"),  # A branch may stand for several categories.
        ("forced", "?"),  # A person chose this test, or this leaf.
        ("given", "?"),  # Set only while a given tree grows on: this node must stay as it is.
        ("exclusion", "i1"),  # Which of the model's sets of features growth may not test here.
        ("threshold", "f8"),  # Infinite in a test of known against unknown.
        ("band_start", "f8"),  # Of a continuous test's third or later child: the cut below it.
        ("below", "f8"),  # The training values on either side of the threshold, or NaN.
        ("above", "f8"),
        ("weight", "f8"),
        ("share", "f8"),  # Of a row whose value is unknown at the parent.
        ("gain", "f8"),
        ("split_info", "f8"),
        ("runner_up_ratio", "f8"),
        ("held_out_error", "f8"),  # If the node were a leaf.
        ("stranded_error", "f8"),  # Of the held-out rows that find no branch here.
    ],
    align=True,
)
# What only growing and pruning need to know about a node.
WORKING = np.dtype(
    [
        ("errors", "f8"),  # Of the leaves below: counted by collapse, then estimated by pruning.
        ("rows", "i8"),  # How many rows, whole or not, get here.
        ("share_end", "f8"),  # The sum of the shares of this child and of those before it.
        ("path", "u8"),  # A hash of the branches that lead here.
        ("root", "i2"),  # Which of a forest's trees the node is in.
        ("shares_rows", "?"),  # Some row below this node took several branches.
        ("skewed_splits", "u1"),  # How many tests in a row took only a few rows away.
    ],
    align=True,
)
Nodes = Annotated[Array, ArrayOf(NODE)]
NO_WORKING = np.empty(0, WORKING)
ROUTE = np.dtype([("category", "i4"), ("branch", "i4")])  # each node's are sorted by category

Result = TypeVar("Result")


class Tree(NamedTuple):
    """One tree, or several whose roots come first. The arrays may have room to spare."""

    nodes: Nodes
    stats: FloatTable  # (nodes, classes) COUNTS, or (nodes, 2) MOMENTS
    routes: Annotated[Array, ArrayOf(ROUTE)]
    used: Int64s  # How many nodes, and how many routes.
    working: Annotated[Array, ArrayOf(WORKING)] = (
        NO_WORKING  # A record for each node, but only while the tree is trained.
    )


class OutOfRoom(Exception):
    """A kernel filled one of its arrays."""


def new_tree(roots: int, width: int, room: int = 0) -> Tree:
    size = roots + room
    nodes = np.zeros(size, NODE)
    nodes["feature"][:roots] = OPEN
    return Tree(
        nodes=nodes,
        stats=np.zeros((size, width)),
        routes=np.zeros(room, ROUTE),
        used=np.array([roots, 0]),
        working=np.zeros(size, WORKING),
    )


def as_roots(tree: Tree, nodes: Array) -> Tree:
    """Copies of some open nodes, each the root of a tree of its own."""
    roots = new_tree(len(nodes), tree.stats.shape[1])
    roots.nodes[:] = tree.nodes[nodes]
    roots.stats[:] = tree.stats[nodes]
    roots.working[:] = tree.working[nodes]
    return roots


def with_room(tree: Tree, room: int) -> Tree:
    """A copy to work on, with space for `room` more nodes and routes."""

    def extend(array: Array, used: int) -> Array:
        extended = np.zeros((used + room, *array.shape[1:]), array.dtype)
        filled = min(used, len(array))
        extended[:filled] = array[:filled]
        return extended

    nodes, routes = tree.used
    return Tree(
        extend(tree.nodes, nodes),
        extend(tree.stats, nodes),
        extend(tree.routes, routes),
        tree.used.copy(),
        extend(tree.working, nodes),
    )


def with_leaves(tree: Tree, chosen: Array) -> Tree:
    """A copy in which the chosen nodes are leaves. The nodes below them are cut off."""
    tree = with_room(tree, 0)
    tree.nodes["forced"][chosen] &= tree.nodes["feature"][chosen] < 0  # The mark goes with a test.
    tree.nodes["feature"][chosen] = LEAF
    tree.nodes["child_count"][chosen] = 0
    tree.nodes["route_count"][chosen] = 0
    return tree


def cut_to_reach(tree: Tree, nodes: Array) -> Tree:
    """A copy whose only tests are those on the way to the nodes."""
    records = tree.nodes[: tree.used[0]]
    tests = np.flatnonzero(records["feature"] >= 0)
    tests = tests[np.argsort(records["first_child"][tests])]
    first_children, is_off_the_way = records["first_child"][tests], np.ones(len(records), bool)
    while len(nodes):
        parents = np.searchsorted(first_children, nodes, side="right") - 1
        nodes = np.unique(tests[parents[parents >= 0]])  # Roots come before any first child.
        is_off_the_way[nodes] = False
    return with_leaves(tree, is_off_the_way)


def runs_from(firsts: Array, counts: Array) -> Array:
    """So many consecutive numbers from each of the firsts, one run after another."""
    starts = np.cumsum(counts) - counts
    return np.asarray(np.arange(counts.sum()) + np.repeat(firsts - starts, counts))


def children_of(tree: Tree, nodes: Array) -> Array:
    return runs_from(tree.nodes["first_child"][nodes], tree.nodes["child_count"][nodes])


def nodes_under(tree: Tree, top: int) -> Array:
    """The node and all below it, in rising order."""
    levels = [np.array([top])]
    while len(levels[-1]):
        levels.append(children_of(tree, levels[-1]))
    return np.sort(np.concatenate(levels))


def routes_of(tree: Tree, index: int) -> Array:
    first, count = tree.nodes["first_route"][index], tree.nodes["route_count"][index]
    return tree.routes[first : first + count]


def continuous_tests(tree: Tree) -> dict[int, Array]:
    """By feature, the nodes that have a finite threshold."""
    nodes = tree.nodes[: tree.used[0]]
    tests = np.flatnonzero(
        (nodes["feature"] >= 0) & (nodes["route_count"] == 0) & (nodes["threshold"] < np.inf)
    )
    tested = tree.nodes["feature"][tests]
    return {int(feature): tests[tested == feature] for feature in np.unique(tested)}


def later_bands(tree: Tree, tests: Array) -> Array:
    """The children of some continuous tests that have a `band_start`."""
    return runs_from(tree.nodes["first_child"][tests] + 2, tree.nodes["child_count"][tests] - 2)


def cuts_of(tree: Tree, tests: Array) -> Array:
    """The thresholds of some continuous tests, and then the cuts between their later bands."""
    starts = tree.nodes["band_start"][later_bands(tree, tests)]
    return np.append(tree.nodes["threshold"][tests], starts)


def cuts_at(tree: Tree, test: int) -> list[float]:
    """Those of one continuous test, in rising order."""
    node = tree.nodes[test]
    bands = tree.nodes[node["first_child"] :][2 : node["child_count"]]
    return [float(node["threshold"]), *bands["band_start"].tolist()]


def grown_thresholds(tree: Tree) -> dict[int, Array]:
    """As `continuous_tests`, without those that were given."""
    is_given, tests = tree.nodes["given"], continuous_tests(tree).items()
    return {feature: own[~is_given[own]] for feature, own in tests if not is_given[own].all()}


def roots_of(tree: Tree) -> range:
    return range(np.count_nonzero(tree.nodes["depth"][: tree.used[0]] == 0))


def until_it_fits(attempt: Callable[[int], Result], room: int) -> Result:
    """Call `attempt` with ever more room, as long as its kernel runs out."""
    while True:
        try:
            return attempt(room)
        except OutOfRoom:
            if room >= MAX_NODES_PER_TASK:
                raise too_many_nodes(MAX_NODES_PER_TASK, "part of the tree") from None
            room = min(4 * room, MAX_NODES_PER_TASK)


def too_many_nodes(limit: int, what: str) -> InputError:
    return InputError(
        f"The {what} needs more than {limit:,} nodes. Raise minInstancesPerNode, which "
        "counts in row weights, or set maxDepth."
    )


@helper
def add_children(tree: Tree, index: int, count: int, route_count: int) -> None:
    """Give a node new, empty leaves and unfilled routes."""
    parent = tree.nodes[index]
    first, first_route = tree.used[0], tree.used[1]
    if first + count > len(tree.nodes) or first_route + route_count > len(tree.routes):
        raise OutOfRoom
    tree.used[0] += count
    tree.used[1] += route_count
    parent.first_child, parent.child_count = first, count
    parent.first_route, parent.route_count = first_route, route_count
    for branch in range(count):
        child, working = tree.nodes[first + branch], tree.working[first + branch]
        child.feature, child.depth, child.exclusion = LEAF, parent.depth + 1, parent.exclusion
        working.path = hashed(tree.working[index].path + np.uint64(1 + branch))
        working.root = tree.working[index].root


@helper
def hashed(word: np.uint64) -> np.uint64:
    """A hash of a 64-bit word: SplitMix64's last step."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@helper
def children(node: Record) -> range:
    return range(node.first_child, node.first_child + node.child_count)


@helper
def make_leaf(node: Record) -> None:
    node.feature, node.child_count, node.route_count = LEAF, 0, 0


@helper
def copy_node(source: Tree, index: int, target: Tree, position: int) -> None:
    target.nodes[position] = source.nodes[index]
    for column in range(source.stats.shape[1]):
        target.stats[position, column] = source.stats[index, column]


@helper
def move_node(tree: Tree, index: int, position: int) -> None:
    """Put a node in another place of a tree that is being trained."""
    copy_node(tree, index, tree, position)
    tree.working[position] = tree.working[index]


@helper
def branch_of(node: Record, nodes: Array, routes: Array, value: float) -> int:
    """The branch that a number or category code takes; UNKNOWN if the row is shared."""
    if value != value:
        return int(node.missing)
    if node.route_count == 0:
        branch = 1 if value > node.threshold else 0
        for band in range(2, node.child_count):
            branch += value > nodes[node.first_child + band].band_start
        return int(branch)
    category = int(value)
    if category == UNSEEN:  # A test that shares or holds its gaps does the same with these.
        return int(node.rest if node.missing >= 0 else node.missing)
    low, high = node.first_route, node.first_route + min(node.route_count - 1, category)
    if routes[high].category == category:  # at once where no category is left out
        return int(routes[high].branch)
    while low < high:
        middle = (low + high) // 2
        if routes[middle].category < category:
            low = middle + 1
        else:
            high = middle
    return int(routes[low].branch if routes[low].category == category else node.rest)


@helper
def leaf_error(counts: Array, weight: float) -> float:
    """The weight that is not of the heaviest class."""
    heaviest = 0.0
    for label in range(len(counts)):
        heaviest = max(heaviest, counts[label])
    return weight - heaviest


@helper
def open_if_splittable(node: Record, stats: Array, settings: Settings) -> None:
    """Apply the rules that stop growth early to a newly counted node."""
    if settings.stats_kind == MOMENTS:
        is_impure = stats[SQUARES] > 0
    else:
        is_impure = leaf_error(stats, node.weight) > 0
    is_heavy = reaches(node.weight, 2 * least_branch_weight(settings))
    node.feature = OPEN if is_impure and is_heavy and node.depth < settings.max_depth else LEAF
