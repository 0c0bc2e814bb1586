"""Finding each feature's best test from a node's histogram. It runs where that was merged."""

from typing import NamedTuple

from ..jit import Array, Int64s, Record, as_int, helper, kernel
from ..settings import Features, Settings
from ..splitting.entries import Workspace
from ..splitting.rule import best_feature, score_feature, score_features
from ..tree import LEAF, MEAN, OPEN, Tree, new_tree
from .bins import Bins
from .cells import CellRoom, Scale, as_entries, count_node, new_rooms
from .histograms import Histogram, PackedHistogram


class NodeScores(NamedTuple):
    """All that it takes to split a node, which is far less than its histogram."""

    centre: float  # Around which a regression's targets were counted.
    total: Histogram
    candidates: Array  # A CANDIDATE for each feature.
    cells: PackedHistogram | None  # Of the feature with the best candidate, if any is valid.
    feature: int


class NodeScorer:
    def __init__(self, bins: Bins, width: int, settings: Settings) -> None:
        self._bins, self._settings = bins, settings
        self._room, self._work = new_rooms(bins, width, settings)
        self._copy = new_tree(1, width)

    def score(
        self, tree: Tree, node: int, histogram: Histogram, centre: float | None = None
    ) -> NodeScores:
        """The centre is the node's mean, unless the histogram was counted for an ancestor."""
        offsets, features, copy = self._bins.offsets, self._bins.features, self._copy
        copy.nodes["depth"] = tree.nodes["depth"][node]
        copy.working["path"] = tree.working["path"][node]
        centre = float(tree.stats[node, MEAN]) if centre is None else centre
        total = histogram.cells(0, offsets[1]).total()  # Each feature's cells hold all the rows.
        own = _NodeCells(histogram, offsets, self._room)
        feature = _score_node(copy, total, centre, own, features, self._work, self._settings)
        cells = None
        if feature != LEAF:
            cells = histogram.cells(offsets[feature], offsets[feature + 1]).packed()
        return NodeScores(centre, total, self._work.candidates.copy(), cells, feature)


class _NodeCells(NamedTuple):
    histogram: Histogram
    offsets: Int64s
    room: CellRoom


@kernel
def _score_node(
    tree: Tree,
    total: Histogram,
    centre: float,
    cells: _NodeCells,
    features: Features,
    work: Workspace,
    settings: Settings,
) -> int:
    """Fill in the candidates of the tree's root. Returns the best one's feature, or LEAF."""
    scale = count_node(tree, as_int(0), total, centre, work, settings)
    for feature in range(len(features)):
        candidate = work.candidates[feature]
        candidate.valid, candidate.gain, candidate.split_info, candidate.cut = False, 0.0, 0.0, 0
    if tree.nodes[0].feature != OPEN:
        return LEAF
    score_features(_score_cells, (cells, scale), tree.working[0].path, features, work, settings)
    return best_feature(work.candidates, features, settings)


@helper
def _score_cells(
    node: tuple[_NodeCells, Scale], index: int, feature: Record, work: Workspace, settings: Settings
) -> None:
    (histogram, offsets, room), scale = node
    count = as_entries(histogram.sums[offsets[index] : offsets[index + 1]], scale, room, settings)
    score_feature(room.entries[:count], room.cases, feature, work, settings, work.candidates[index])
