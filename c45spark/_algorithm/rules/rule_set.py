"""From training rows to an ordered rule set."""

import numpy as np

from ..jit import Array
from ..learner import Learner
from ..pruning.leaf_errors import confidence_at
from ..routing import Rows
from ..settings import WEIGHT_SLACK
from ..splitting.thresholds import shown_threshold
from .generalising import generalised_rules
from .matching import Rules, matching_rows
from .selecting import rule_bits, select_rules


def make_rules(learner: Learner, rows: Rows, seed: int) -> Rules:
    """The learner must not prune. The last rule is the default, and has no tests."""
    confidence = confidence_at(learner.pruning.confidence_factor)
    tree = learner.fit_locally(rows)
    # A rule keeps no training values, so its thresholds take the form in which they are shown.
    neighbours = tree.nodes[["threshold", "below", "above"]].tolist()
    tree.nodes["threshold"] = [shown_threshold(*each) for each in neighbours]
    rules, rates = generalised_rules(tree, rows, confidence)
    bits = rule_bits(rules, rows, learner.features)
    selected = np.zeros(len(rates), bool)
    for label in np.unique(rules.labels):
        own = np.flatnonzero(rules.labels == label)
        matches = [matching_rows(rules, rule, rows.values) for rule in own.tolist()]
        selected[own] = select_rules(bits[own], matches, rows.targets == label, rows.weights, seed)
    rules = rules.take(np.flatnonzero(selected))
    matches = [matching_rows(rules, rule, rows.values) for rule in range(len(rules.labels))]
    order, default = order_rules(rules.labels, rates[selected], matches, rows)
    rules = rules.take(np.array(order, np.int64))
    labels = np.append(rules.labels, default).astype(np.int32)
    return rules._replace(starts=np.append(rules.starts, rules.starts[-1]), labels=labels)


def order_rules(
    labels: Array, rates: Array, matches: list[Array], rows: Rows
) -> tuple[list[int], int]:
    """The rules to keep, in the order in which they are tried, and the default class."""
    targets, covered = rows.targets.astype(np.int64), np.zeros(len(rows.weights), bool)
    waiting = {
        label: np.unique(
            np.concatenate([matches[rule] for rule in np.flatnonzero(labels == label)])
        )
        for label in np.unique(labels).tolist()
    }

    def false_positives(label: int) -> float:
        matched = waiting[label]
        is_wrong = ~covered[matched] & (targets[matched] != label)
        return float(rows.weights[matched[is_wrong]].sum())

    order: list[int] = []
    while waiting:
        label = min(waiting, key=false_positives)
        covered[waiting.pop(label)] = True
        order += sorted(np.flatnonzero(labels == label).tolist(), key=lambda rule: rates[rule])
    overall = np.bincount(targets, rows.weights)
    uncovered = np.bincount(targets, np.where(covered, 0, rows.weights))
    default = int(np.lexsort((-overall, -uncovered))[0])
    while (harmful := _first_harmful(order, labels, default, matches, rows)) is not None:
        del order[harmful]
    return order, default


def _first_harmful(
    order: list[int], labels: Array, default: int, matches: list[Array], rows: Rows
) -> int | None:
    """The position of the first rule without which the training error would be lower."""
    first, second = np.full((2, len(rows.weights)), len(order))
    for position in reversed(range(len(order))):
        matched = matches[order[position]]
        second[matched] = first[matched]
        first[matched] = position
    classes = np.append(labels[order], default)
    gained = (classes[second] == rows.targets).astype(int) - (classes[first] == rows.targets)
    harmful = np.flatnonzero(np.bincount(first, rows.weights * gained)[: len(order)] > WEIGHT_SLACK)
    return int(harmful[0]) if len(harmful) else None
