"""A pass over the values in some coarse bins, which makes edges of the cuts that they hide."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._algorithm.growing.bins import Bins, Span
from .._algorithm.growing.candidates import NodeScores
from .._algorithm.growing.coarse_bins import drawn_edges, hidden_cuts
from .._algorithm.jit import Array
from .._algorithm.routing import Rows, join_rows, route
from .._algorithm.tree import Tree
from .._data.blocks import Block
from .training_set import TrainingSet

_MOST_SPANS = 16  # In one pass.


class _Search(NamedTuple):
    node: int
    span: Span
    is_exact: bool  # One task can take its rows. Otherwise the span only gets narrower bins.


def with_hidden_cuts(
    training: TrainingSet, tree: Tree, scores: Mapping[int, NodeScores]
) -> tuple[Bins, bool]:
    """The bins once the nodes' coarse ones are searched, and whether that took a pass."""
    coarse = [(each, node) for node, own in scores.items() for each in own.coarse_bins]
    coarse.sort(key=lambda pair: (-float(f"{pair[0].gain:.6g}"), pair[1], pair[0].own))
    bins, searches = training.bins, dict[Span, _Search]()
    for (_, own, span, rows), node in coarse:
        if _has_one_value(training, own):
            bins = replace(bins, searched=(*bins.searched, own))
        elif len(searches) < _MOST_SPANS:  # A span is searched at the node that it gains the most.
            searches.setdefault(span, _Search(node, span, rows <= training.table.task_rows))
    if searches:
        bins = _searched(training, tree, bins, list(searches.values()))
    return bins, bool(searches)


def _has_one_value(training: TrainingSet, span: Span) -> bool:
    """Whether the table's own bin has, in which the span lies."""
    is_round, table = training.config.settings.round_thresholds, training.table
    bins = table.bins(is_round)
    cell = bins.offsets[span.feature] + np.searchsorted(bins.edges[span.feature], span.high)
    least, greatest = table.extremes(is_round)[cell]
    return bool(least == greatest)


def _searched(training: TrainingSet, tree: Tree, bins: Bins, searches: list[_Search]) -> Bins:
    training.progress.report("searching inside bins")
    reader, learner, edges = training.reader, training.learner, bins.edges

    def rows_of(search: _Search, block: Block) -> Iterator[Rows]:
        feature, root = search.span.feature, int(tree.working["root"][search.node])
        inside = np.flatnonzero(search.span.holds(reader.encoder.column(block, feature)))
        rows = reader.rows(block.take(inside))
        for arrivals in route(tree, rows.values, rows.weights, learner.settings, rows.keys, root):
            own = arrivals[arrivals["node"] == search.node]
            if len(own):
                reached = rows._replace(values=rows.values[[feature]]).take(own["row"])
                yield reached._replace(weights=own["weight"].copy())

    def partition(blocks: Iterator[Block]) -> Iterator[tuple[int, Rows | Array]]:
        for block in blocks:
            for task, search in enumerate(searches):
                for rows in rows_of(search, block):
                    yield task, rows if search.is_exact else drawn_edges(rows.values)

    def find(task: int, parts: list[Any]) -> Array:
        _, span, is_exact = searches[task]
        if is_exact:
            return hidden_cuts(
                join_rows(parts), edges[span.feature], learner.width, learner.settings
            )
        return drawn_edges(np.concatenate(parts))

    found = training.table.shuffle_and_apply(
        training.table.blocks, len(searches), partition, find, 0
    )
    for task, (_, span, is_exact) in enumerate(searches):
        more = np.setdiff1d(found.get(task, []), edges[span.feature])
        bins = bins.with_edges(span.feature, more)
        if is_exact or not len(more):
            bins = replace(bins, searched=(*bins.searched, span))
    return bins
