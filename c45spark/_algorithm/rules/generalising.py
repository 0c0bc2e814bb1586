"""From each leaf to a rule with as few conditions as its errors allow."""

from typing import NamedTuple

import numpy as np

from ..assembly import parents
from ..jit import Array, as_int, helper, kernel
from ..pruning.estimates import Confidence, estimated_errors
from ..routing import Rows
from ..settings import TIE, WEIGHT_SLACK
from ..tree import Tree
from .matching import ABOVE, AMONG, AT_MOST, NOT_AMONG, TEST, Rules, passes

_HIGHEST_USEFUL_RATE = 0.7


class _Scratch(NamedTuple):
    failed: Array  # for each row: how many conditions it fails
    culprit: Array  # the sum of their positions, which names the condition if there is just one
    near: (
        Array  # (conditions + 1, 2): weight and errors that only this one keeps out; last, covered
    )


def generalised_rules(tree: Tree, rows: Rows, confidence: Confidence) -> tuple[Rules, Array]:
    """The distinct, useful rules of a compact tree, and their pessimistic error rates."""
    tests, codes = _branch_tests(tree)
    leaves = np.flatnonzero(
        (tree.nodes["feature"] < 0) & (tree.nodes["weight"] >= 1 - WEIGHT_SLACK)
    )
    depths, labels = tree.nodes["depth"][leaves], tree.nodes["label"][leaves]
    starts = np.concatenate([[0], np.cumsum(depths)])
    paths, nodes, above = np.empty(starts[-1], np.int64), leaves, parents(tree)
    for step in range(depths.max(initial=0)):
        climbing = depths > step
        paths[starts[1:][climbing] - 1 - step] = nodes[climbing]
        nodes = above[nodes.clip(0)]
    rules = Rules(tests[paths], starts, labels, codes)
    kept, rates, count = np.ones(len(paths), bool), np.empty(len(leaves)), len(rows.weights)
    scratch = _Scratch(
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty((depths.max(initial=0) + 1, 2)),
    )
    _generalise(rules, rows, confidence, scratch, kept, rates)
    rules = Rules(rules.tests[kept], np.concatenate([[0], np.cumsum(kept)])[starts], labels, codes)
    shares = (np.bincount(rows.targets.astype(np.int64), rows.weights)[labels] + 1) / (
        rows.weights.sum() + 2
    )
    useful = (np.diff(rules.starts) > 0) & (rates < 1 - shares) & (rates <= _HIGHEST_USEFUL_RATE)
    chosen = _distinct(rules, np.flatnonzero(useful))
    return rules.take(chosen), rates[chosen]


def _branch_tests(tree: Tree) -> tuple[Array, Array]:
    """The test that leads to each node, and the codes that those list."""
    nodes, above = tree.nodes, tree.nodes[parents(tree)]
    branch = np.arange(len(nodes)) - above["first_child"]
    tests = np.zeros(len(nodes), TEST)
    tests["feature"], tests["threshold"] = above["feature"], above["threshold"]
    tests["operator"] = np.where(branch == 0, AT_MOST, ABOVE)
    codes: list[int] = []
    known: dict[tuple[int, ...], int] = {}
    for index in np.flatnonzero(above["route_count"] > 0):
        routes = tree.routes[above["first_route"][index] :][: above["route_count"][index]]
        rest = branch[index] == above["rest"][index]
        listed = tuple(
            routes["category"][(routes["branch"] == branch[index]) != rest].tolist()
        ) or (-1,)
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


@kernel
def _generalise(
    rules: Rules, rows: Rows, confidence: Confidence, scratch: _Scratch, kept: Array, rates: Array
) -> None:
    for rule in range(len(rates)):
        start, end = rules.starts[rule], rules.starts[rule + 1]
        tests, near = rules.tests[start:end], scratch.near[: end - start + 1]
        for row in range(len(rows.weights)):
            scratch.failed[row] = scratch.culprit[row] = 0
        for position in range(len(tests)):
            _count_failures(tests, position, as_int(1), rules.codes, rows.values, scratch)
        while True:
            _count_near(rules.labels[rule], rows, scratch, near)
            position, rates[rule] = _best_removal(near, kept[start:end], confidence)
            if position < 0:
                break
            kept[start + position] = False
            _count_failures(tests, position, as_int(-1), rules.codes, rows.values, scratch)


@helper
def _count_failures(
    tests: Array, position: int, sign: int, codes: Array, values: Array, scratch: _Scratch
) -> None:
    test, failed, culprit = tests[position], scratch.failed, scratch.culprit
    column, threshold = values[test.feature], test.threshold
    if test.operator <= ABOVE:  # a loop of its own, which the compiler can vectorise
        at_most = test.operator == AT_MOST
        for row in range(len(column)):
            change = (
                0 if (column[row] <= threshold if at_most else column[row] > threshold) else sign
            )
            failed[row] += change
            culprit[row] += change * position
        return
    for row in range(len(column)):
        change = 0 if passes(test, codes, column[row]) else sign
        failed[row] += change
        culprit[row] += change * position


@helper
def _count_near(label: int, rows: Rows, scratch: _Scratch, near: Array) -> None:
    for position in range(len(near)):
        near[position, 0] = near[position, 1] = 0.0
    for row in range(len(rows.weights)):
        if scratch.failed[row] <= 1:
            position = scratch.culprit[row] if scratch.failed[row] else len(near) - 1
            near[position, 0] += rows.weights[row]
            near[position, 1] += rows.weights[row] * (rows.targets[row] != label)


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
