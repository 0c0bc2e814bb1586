"""Putting the selected rules in order, with a default class."""

import numpy as np

from ..jit import Array
from ..routing import Rows
from ..settings import WEIGHT_SLACK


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
