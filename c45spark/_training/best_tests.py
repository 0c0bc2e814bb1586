"""Each feature's best test at one node of a given tree, found as a fit would find it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pandas as pd

from .._algorithm.assembly import with_ranks_as_routes, without_cut_nodes
from .._algorithm.growing.histograms import Histogram, sum_of
from .._algorithm.growing.recounting import Recount
from .._algorithm.growing.stumps import BestTest, best_tests_of_histogram, best_tests_of_rows
from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._algorithm.settings import TIE
from .._algorithm.tree import OPEN, Tree, as_roots, cut_to_reach, nodes_under
from .._data.identifiers import NAMING_ROWS
from .._errors import InputError
from .finishing import node_bytes
from .given_top import count_again, starting_from
from .level_passes import LevelPasses
from .levels import first_top
from .routed_rows import Partitioner, RoutedRows, unpacked
from .training_set import TrainingSet
from .tree import observe_thresholds


def best_tests(training: TrainingSet, tree: Tree, node_id: int) -> list[BestTest]:
    """In the learner's order of preference."""
    top, node = _way_to(training, tree, node_id)
    training.progress.report(f"scoring the features at node {node_id}")
    is_small = training.rows <= training.local_rows and not training.config.best_first
    tests = _from_rows(training, top, node) if is_small else _from_histogram(training, top, node)
    if tests is None:
        raise no_rows_at(node_id)
    return _with_final_thresholds(training, tests)


def no_rows_at(node_id: int) -> InputError:
    return InputError(f"No row of the table reaches node {node_id}. Choose a node above it.")


def _way_to(training: TrainingSet, tree: Tree, node_id: int) -> tuple[Tree, int]:
    """A tree of only the tests above the node, and the node's place in it."""
    if node_id == 0:
        root = first_top(training)
        root.nodes["exclusion"] = tree.nodes["exclusion"][0]
        return root, 0
    cut = cut_to_reach(tree, np.array([node_id]))
    node = int(np.searchsorted(nodes_under(cut, 0), node_id))
    recount = Recount(without_cut_nodes(cut), training.learner.settings)
    if recount.may_share_rows:
        count_again(training, [recount])
    recount.tree.nodes["feature"][node] = OPEN
    return recount.tree, node


def _from_histogram(training: TrainingSet, top: Tree, node: int) -> list[BestTest] | None:
    nodes = np.array([node])
    with ExitStack() as kept, LevelPasses(starting_from(training, top, kept), kept) as passes:
        histograms = passes.score(top, nodes, to_fetch=nodes).histograms
    if node not in histograms:
        return None
    histogram, bins = sum_of([histograms[node]], passes.shape), passes.training.bins
    rows = histogram.cells(0, bins.offsets[1]).row_counts.sum()
    if rows <= training.local_rows and not training.config.best_first:
        return _from_rows(training, top, node)
    return best_tests_of_histogram(histogram, bins, as_roots(top, nodes), training.learner)


def _from_rows(training: TrainingSet, top: Tree, node: int) -> list[BestTest] | None:
    """One task gets the node's rows, and tries every threshold."""
    learner, root = training.learner, as_roots(top, np.array([node]))
    indexes = np.where(np.arange(len(top.nodes)) == node, 0, -1).astype(np.int32)
    partitioner = Partitioner(top, learner.features, indexes, np.array([1]), learner.settings)

    def partition(blocks: Iterator[Rows]) -> Iterator[tuple[int, RoutedRows]]:
        for rows in blocks:
            yield from partitioner.partition(rows, [0])

    def score(_: int, parts: list[RoutedRows]) -> list[BestTest]:
        return best_tests_of_rows(unpacked(parts, learner.features)[1], root, learner)

    most_bytes = (3 + learner.features["categories"]).sum() * node_bytes(training)
    return training.shuffle_for_finishing(1, partition, score, most_bytes).get(0)


def _with_final_thresholds(training: TrainingSet, tests: list[BestTest]) -> list[BestTest]:
    """An ordered feature's test becomes routes only now, since its rank may have to move too."""
    observe_thresholds(training, [test.stump for test in tests if test.stump])
    return [
        test._replace(stump=test.stump and with_ranks_as_routes(test.stump, training.ranked))
        for test in tests
    ]


def rank_features(training: TrainingSet) -> pd.DataFrame:
    """Best first. An ID that was left out comes last, with no scores."""
    training.progress.report("ranking features")
    settings = training.learner.settings._replace(cuts_must_gain=False)  # poor cuts are listed too
    training = replace(training, learner=replace(training.learner, settings=settings))
    with LevelPasses(training) as passes:
        level = passes.score(first_top(training), np.array([0]), to_fetch=np.array([0]))
    scores, histogram = level.scores[0].candidates, sum_of([level.histograms[0]], passes.shape)
    gains, infos = scores["gain"].clip(0), scores["split_info"]
    ratios = gains / np.maximum(infos, TIE)
    rows = [
        (
            training.schema.features[feature].name,
            *(gains[feature], infos[feature], ratios[feature]),
            _threshold(training, histogram, scores, feature),
            training.table.looks_like_id(feature),
        )
        for feature in np.argsort(-ratios.round(9), kind="stable")
    ]
    for name, reason in training.schema.left_out.items():
        if reason in NAMING_ROWS:
            rows.append((name, np.nan, np.nan, np.nan, np.nan, True))
    return pd.DataFrame(
        rows, columns=["feature", "gain", "splitInfo", "gainRatio", "threshold", "idLike"]
    )


def _threshold(training: TrainingSet, histogram: Histogram, scores: Array, feature: int) -> object:
    if training.schema.features[feature].is_categorical or scores["split_info"][feature] == 0:
        return np.nan
    offsets = training.bins.offsets
    entry_bins = np.nonzero(histogram.sums[offsets[feature] : offsets[feature + 1]])[0]
    return training.schema.decode(
        feature, training.bins.edges[feature][entry_bins[scores["cut"][feature]]]
    )
