"""Many levels from one pass, where each test takes only a few rows off a large node.

The *candidate rows* are a bounded set that coming tests are likely to take off. With those at
hand, the next node's histogram is this one's minus the removed rows. That goes on for as long
as every removed row is a candidate. A bad guess costs time, never accuracy.
"""

from collections.abc import Iterator

import numpy as np

from ..jit import Array
from ..routing import route
from ..settings import Settings
from ..tree import MEAN, OPEN, Tree, children, new_tree, with_room
from .bins import Bins
from .candidates import NodeScorer, NodeScores
from .counting import BinnedRows, HistogramCounter
from .histograms import Histogram
from .levels import SKEWED_SHARE, split_nodes


def choose_candidates(scores: NodeScores, histogram: Histogram, bins: Bins, rows: int) -> Array:
    """Mark the histogram cells whose rows are the candidates, at most `rows` in all."""
    tests, row_counts = scores.candidates, histogram.row_counts
    valid = np.flatnonzero(tests["valid"])
    ratios = tests["gain"][valid] / tests["split_info"][valid]
    candidate = np.zeros(len(row_counts), bool)
    for position, feature in enumerate(valid[np.argsort(-ratios, kind="stable")]):
        cells = slice(bins.offsets[feature], bins.offsets[feature + 1] - 1)
        counts = row_counts[cells]
        chosen = np.arange(len(counts)) != counts.argmax()
        if counts[chosen].sum() > SKEWED_SHARE * counts.sum():
            # No single value dominates. Only the leading features are worth their ends.
            if position > 2 or bins.features["categories"][feature]:
                continue
            from_ends = np.minimum(np.cumsum(counts), np.cumsum(counts[::-1])[::-1])
            chosen = from_ends <= rows / 3
        if counts[chosen].sum() <= rows:
            candidate[cells] = chosen
            rows -= counts[chosen].sum()
    return candidate


def candidate_rows(
    tree: Tree,
    nodes: Array,
    candidates: list[Array],
    rows: BinnedRows,
    bins: Bins,
    settings: Settings,
) -> Iterator[tuple[int, BinnedRows]]:
    """Each node's candidate rows, with the node's position among `nodes`."""
    for arrivals in route(
        bins.on_bins(tree), rows.cells, rows.weights, settings, rows.keys, 0, bins.missing
    ):
        for position, node in enumerate(nodes):
            here = arrivals[arrivals["node"] == node]
            here = here[_is_candidate(rows.cells, here["row"], candidates[position], bins)]
            yield position, rows.take(here["row"])._replace(weights=here["weight"].copy())


def _is_candidate(cells: Array, rows: Array, candidate: Array, bins: Bins) -> Array:
    inside = np.zeros(len(rows), bool)
    for feature in np.flatnonzero(np.add.reduceat(candidate, bins.offsets[:-1])):
        inside |= candidate[bins.offsets[feature] :][cells[feature, rows]]
    return inside


def split_repeatedly(
    root: Tree,
    histogram: Histogram,
    candidate: BinnedRows,
    bins: Bins,
    settings: Settings,
    small: int,
) -> Tree:
    """Split the root and then each largest child, while the candidates allow and it is large."""
    tree, node, centre = with_room(root, 0), 0, float(root.stats[0, MEAN])
    scorer = NodeScorer(bins, root.stats.shape[1], settings)
    counter = HistogramCounter(root, np.array([0]), np.array([0]), bins, settings)
    remaining = np.ones(len(candidate.weights), bool)
    while True:
        scores = scorer.score(tree, node, histogram, centre)
        if scores.coarse_bins and node:  # The next pass looks into them.
            break
        tree = split_nodes(tree, {node: scores}, bins, settings)
        test = tree.nodes.view(np.recarray)[node]
        if test.feature < 0:
            break
        below = np.array(children(test))
        rows = tree.working["rows"]
        largest = below[rows[below].argmax()]
        kept = rows[largest]
        has_unknowns = histogram.row_counts[bins.offsets[test.feature + 1] - 1] > 0
        if has_unknowns or kept <= small or tree.nodes["feature"][largest] != OPEN:
            break
        removed = np.flatnonzero(remaining & ~_goes_to(tree, node, largest, candidate, bins))
        if len(removed) != rows[node] - kept:
            break
        for _, counted in counter.histograms(candidate.take(removed)):
            histogram = histogram.minus(counted)
        remaining[removed] = False
        node = largest
    return with_room(tree, 0)


def _goes_to(tree: Tree, node: int, child: int, rows: BinnedRows, bins: Bins) -> Array:
    """Which rows the node's test sends to the child."""
    test = tree.nodes[node]
    stump = new_tree(1 + test["child_count"], tree.stats.shape[1])._replace(routes=tree.routes)
    stump.nodes[0] = test
    stump.nodes["first_child"][0] = 1
    stump.nodes["feature"][0] = 0
    values = bins.representatives(test["feature"])[None]
    taken = np.zeros(values.shape[1], bool)
    for arrivals in route(stump, values, np.ones(values.shape[1])):
        taken[arrivals["row"][arrivals["node"] == 1 + child - test["first_child"]]] = True
    return np.asarray(taken[rows.cells[test["feature"]]])
