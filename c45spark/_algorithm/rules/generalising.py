"""From each leaf to a rule with as few conditions as its errors allow."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ..assembly import parents
from ..estimates import heaviest_classes
from ..jit import Array, ArrayOf, Flags, Floats, FloatTable, Int64s, UInt64s, helper, kernel
from ..pruning.leaf_errors import Confidence, estimated_errors
from ..routing import Rows
from ..settings import TIE, WEIGHT_SLACK
from ..tree import UNSEEN, Tree, routes_of
from .matching import ABOVE, AMONG, AT_MOST, NOT_AMONG, TEST, Rules, matching_rows

_HIGHEST_USEFUL_RATE = 0.7
# The top six bits of this word differ for each shift, so a product names a word's one set bit.
_DE_BRUIJN = 0x03F79D71B4CB0A89
_BIT_OF = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)])


class _Failures(NamedTuple):
    """Sets of rows, with a bit for each row."""

    by_node: Annotated[
        Array, ArrayOf(np.uint64, 2)
    ]  # (nodes, words): the rows that fail the test that leads to the node.
    one: UInt64s  # (words): those that fail a condition of the rule at hand.
    two: UInt64s  # (words): those that fail two or more.
    near: FloatTable  # (conditions + 1, 2): the weight and errors that only this one keeps out.


def generalised_rules(tree: Tree, rows: Rows, confidence: Confidence) -> tuple[Rules, Array]:
    """The distinct, useful rules of a compact tree, and their pessimistic error rates."""
    tests, codes = _branch_tests(tree)
    leaves = np.flatnonzero(
        (tree.nodes["feature"] < 0) & (tree.nodes["weight"] >= 1 - WEIGHT_SLACK)
    )
    depths, labels = tree.nodes["depth"][leaves], heaviest_classes(tree)[leaves].astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(depths)])
    paths, nodes, above = np.empty(starts[-1], np.int64), leaves, parents(tree)
    for step in range(depths.max(initial=0)):
        climbing = depths > step
        paths[starts[1:][climbing] - 1 - step] = nodes[climbing]
        nodes = above[nodes.clip(0)]
    rules = Rules(tests[paths], starts, labels, codes)
    kept, rates = np.ones(len(paths), bool), np.empty(len(leaves))
    by_node = _failing_rows(Rules(tests, np.arange(len(tests) + 1), labels, codes), paths, rows)
    failures = _Failures(
        by_node,
        one=np.empty_like(by_node[0]),
        two=np.empty_like(by_node[0]),
        near=np.empty((depths.max(initial=0) + 1, 2)),
    )
    _generalise(rules, paths, rows, confidence, failures, kept, rates)
    rules = Rules(rules.tests[kept], np.concatenate([[0], np.cumsum(kept)])[starts], labels, codes)
    class_weights = np.bincount(rows.targets.astype(np.int64), rows.weights)
    shares = (class_weights[labels] + 1) / (rows.weights.sum() + 2)
    useful = (np.diff(rules.starts) > 0) & (rates < 1 - shares) & (rates <= _HIGHEST_USEFUL_RATE)
    chosen = _distinct(rules, np.flatnonzero(useful))
    return rules.take(chosen), rates[chosen]


def _branch_tests(tree: Tree) -> tuple[Array, Array]:
    """The test that leads to each node, and the codes that those list."""
    nodes, parent_ids = tree.nodes, parents(tree)
    above = nodes[parent_ids]
    branch = np.arange(len(nodes)) - above["first_child"]
    tests = np.zeros(len(nodes), TEST)
    tests["feature"], tests["threshold"] = above["feature"], above["threshold"]
    tests["operator"] = np.where(branch == 0, AT_MOST, ABOVE)
    codes: list[int] = []
    known: dict[tuple[int, ...], int] = {}
    for index in np.flatnonzero(above["route_count"] > 0):
        routes = routes_of(tree, parent_ids[index])
        rest = branch[index] == above["rest"][index]
        is_own = routes["branch"] == branch[index]
        listed = tuple(routes["category"][~is_own if rest else is_own].tolist())
        listed = listed or (UNSEEN,)  # The kernel needs a code, and this one matches no value.
        if listed not in known:  # so that equal tests have equal fields
            known[listed] = len(codes)
            codes += listed
        tests[index] = (
            above["feature"][index],
            NOT_AMONG if rest else AMONG,
            known[listed],
            known[listed] + len(listed),
            0,
        )
    return tests, np.array(codes, np.int64)


def _distinct(rules: Rules, candidates: Array) -> Array:
    first: dict[object, int] = {}
    for rule in candidates.tolist():
        tests = rules.tests[rules.starts[rule] : rules.starts[rule + 1]].tolist()
        first.setdefault((rules.labels[rule], frozenset(tests)), rule)
    return np.array(list(first.values()), np.int64)


def _failing_rows(each_test: Rules, wanted: Array, rows: Rows) -> Array:
    words = math.ceil(len(rows.weights) / 64)
    failing = np.zeros((len(each_test.tests), words), np.uint64)
    passing = np.empty(64 * words, bool)
    for node in np.unique(wanted).tolist():
        passing[:] = False
        passing[matching_rows(each_test, node, rows.values)] = True
        failing[node] = ~np.packbits(passing, bitorder="little").view("<u8")
    return failing


@kernel
def _generalise(
    rules: Rules,
    paths: Int64s,
    rows: Rows,
    confidence: Confidence,
    failures: _Failures,
    kept: Flags,
    rates: Floats,
) -> None:
    """`paths` holds the node of each of the rules' tests."""
    for rule in range(len(rates)):
        start, end = rules.starts[rule], rules.starts[rule + 1]
        while True:
            _count_near(paths[start:end], kept[start:end], rules.labels[rule], rows, failures)
            position, rates[rule] = _best_removal(failures.near, kept[start:end], confidence)
            if position < 0:
                break
            kept[start + position] = False


@helper
def _count_near(path: Array, kept: Array, label: int, rows: Rows, failures: _Failures) -> None:
    """Fill in `near`. Its row after the conditions' is for the rows that the rule covers."""
    one, two = failures.one, failures.two
    for word in range(len(one)):
        one[word] = two[word] = 0
    for position in range(len(path)):
        if kept[position]:
            own = failures.by_node[path[position]]
            for word in range(len(one)):
                two[word] |= one[word] & own[word]
                one[word] |= own[word]
    for position in range(len(path)):
        if kept[position]:
            _weigh(failures.by_node[path[position]], two, label, rows, failures.near[position])
    for word in range(len(one)):
        two[word] = ~one[word]
    _weigh(two, one, label, rows, failures.near[len(path)])


@helper
def _weigh(among: Array, without: Array, label: int, rows: Rows, sums: Array) -> None:
    """The weight of the rows that are in one set and not in another, and that of their errors."""
    weight, errors = 0.0, 0.0
    for word in range(len(among)):
        bits = among[word] & ~without[word]
        while bits:
            rest = bits & (bits - np.uint64(1))
            row = 64 * word + _BIT_OF[(bits ^ rest) * np.uint64(_DE_BRUIJN) >> np.uint64(58)]
            if row < len(rows.weights):
                weight += rows.weights[row]
                errors += rows.weights[row] if rows.targets[row] != label else 0.0
            bits = rest
    sums[0], sums[1] = weight, errors


@helper
def _best_removal(near: Array, kept: Array, confidence: Confidence) -> tuple[int, float]:
    """The condition to remove, or -1, and the rule's rate as it stands."""
    weight, errors = near[len(kept), 0], near[len(kept), 1]
    rate = _pessimistic_rate(weight, errors, confidence)
    best, best_rate, harmless = -1, np.inf, False
    for position in range(len(kept)):
        if kept[position]:
            wider, wrong = weight + near[position, 0], errors + near[position, 1]
            new_rate = _pessimistic_rate(wider, wrong, confidence)
            harmless |= new_rate <= rate + TIE or wrong * weight <= errors * wider
            if new_rate <= best_rate + TIE:
                best, best_rate = position, new_rate
    return best if harmless else -1, rate


@helper
def _pessimistic_rate(weight: float, errors: float, confidence: Confidence) -> float:
    return estimated_errors(weight, errors, confidence) / weight if weight > 0 else 1.0
