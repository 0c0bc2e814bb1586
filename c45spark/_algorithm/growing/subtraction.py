"""Which histograms need not be counted: a test's largest child is its parent less the others."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..jit import Array
from ..tree import Tree, children
from .histograms import Histogram, HistogramSums

_LEAST_SAVING = 0.25  # Of the parent's rows. Less does not pay for moving its histogram.


class Family(NamedTuple):
    """The children of a test. Histograms are wanted of the largest and of its `siblings`."""

    largest: int
    siblings: list[int]
    others: list[int]  # Their rows are counted together, in the place of the largest's.

    def histograms(self, parent: int, sums: HistogramSums) -> Iterator[tuple[int, Histogram]]:
        remainder = sums.take(parent).minus(sums.take(self.largest))
        for sibling in self.siblings:
            histogram = sums.take(sibling)
            remainder = remainder.minus(histogram)
            yield sibling, histogram
        yield self.largest, remainder


def families_to_subtract(tree: Tree, nodes: Array, parents: Iterable[int]) -> dict[int, Family]:
    """By parent. `nodes` need a histogram, and `parents` have one.

    The fragments of a shared row are rounded or drawn, so they do not add up to the row.
    """
    records, rows, wanted = tree.nodes.view(np.recarray), tree.working["rows"], set(nodes.tolist())
    families = {}
    for parent in parents:
        below = children(records[parent])
        own = [child for child in below if child in wanted]
        has_grandchildren = (records.feature[below.start : below.stop] >= 0).any()
        if not own or has_grandchildren or tree.working["shares_rows"][parent]:
            continue
        largest = max(own, key=rows.__getitem__)
        others = [child for child in below if child not in wanted]
        if rows[largest] - rows[others].sum() >= _LEAST_SAVING * rows[parent]:
            families[parent] = Family(largest, [each for each in own if each != largest], others)
    return families


def sources_and_targets(nodes: Array, families: dict[int, Family]) -> tuple[Array, Array]:
    """The nodes whose rows are counted, and towards which node each is."""
    targets = {node: node for node in nodes.tolist()}
    for family in families.values():
        del targets[family.largest]
        targets |= dict.fromkeys(family.others, family.largest)
    return np.array(list(targets), int), np.array(list(targets.values()), int)
