"""Score each feature, choose one, and write its test into the tree."""

import numpy as np

from ..jit import Array, Record, as_int, helper
from ..settings import BINARY, EPSILON, GAIN_RATIO, MULTIWAY, TIE, Settings
from ..tree import LEAF, UNLISTED, Tree, add_children
from .binary import score_two_sets
from .categorical import score_groups, tabulate
from .continuous import score_thresholds
from .entries import KNOWN_SUMS, NODE_SUMS, UNKNOWN_RANK, Workspace, case_of, rank_of
from .grouping import SET_ASIDE, score_grouping


@helper
def score_feature(
    entries: Array,
    cases: Array,
    categories: int,
    work: Workspace,
    settings: Settings,
    candidate: Record,
) -> int:
    """Fill in the feature's best test. Returns how many groups describe its branches.

    The workspace must hold the node's weight and sums.
    """
    candidate.valid = False
    known = entries[: _drop_unknown(entries, cases, work.totals[0], work.sums)]
    if len(known) == 0 or rank_of(known[0]) == rank_of(known[-1]):
        return 0
    if categories == 0:
        score_thresholds(known, cases, work, settings, candidate)
        return 0
    count = tabulate(known, cases, work.groups, work.group_sums)
    if _style(categories, settings) == MULTIWAY:
        score_groups(count, work, settings, candidate)
    else:
        _score_sets(count, work, settings, candidate, work.subset, work.binary)
    return count


@helper
def _score_sets(
    count: int,
    work: Workspace,
    settings: Settings,
    candidate: Record,
    subset: bool | None,
    binary: bool | None,
) -> None:
    if subset is not None:
        score_grouping(count, work, settings, candidate)
    if binary is not None:
        score_two_sets(count, work, settings, candidate)


@helper
def _style(categories: int, settings: Settings) -> int:
    return settings.categorical_split if categories > 2 else MULTIWAY


@helper
def _drop_unknown(entries: Array, cases: Array, totals: Record, sums: Array) -> int:
    for label in range(sums.shape[1]):
        sums[KNOWN_SUMS, label] = sums[NODE_SUMS, label]
    end, known = len(entries), totals.weight
    while end > 0 and rank_of(entries[end - 1]) == UNKNOWN_RANK:
        end -= 1
        case = cases[case_of(entries[end])]
        known -= case.weight
        sums[KNOWN_SUMS, case.label] -= case.amount
    totals.known = known
    return end


@helper
def choose_feature(
    node: Record, candidates: Array, features: Array, gain_unit: float, settings: Settings
) -> int:
    """Set the node's feature and scores, or make it a leaf. Returns the feature or LEAF."""
    least_gain = _least_gain(candidates, features, settings)
    best = _best(candidates, least_gain, np.inf, as_int(LEAF), settings)
    node.feature = LEAF
    if best == LEAF:
        return LEAF
    winner = candidates[best]
    gain = max(winner.gain, 0.0) * gain_unit
    if gain < settings.min_gain or gain / winner.split_info < settings.min_gain_ratio:
        return LEAF
    node.feature, node.gain, node.split_info = best, gain, winner.split_info
    ceiling = _merit(winner, settings) + TIE
    node.runner_up = _best(candidates, least_gain, ceiling, best, settings)
    if node.runner_up == LEAF:
        node.runner_up = _best(candidates, -np.inf, ceiling, best, settings)
    if node.runner_up != LEAF:
        second = candidates[node.runner_up]
        node.runner_up_ratio = max(second.gain, 0.0) * gain_unit / second.split_info
    return best


@helper
def _least_gain(candidates: Array, features: Array, settings: Settings) -> float:
    """Gain ratio only considers tests of at least average gain."""
    if settings.criterion != GAIN_RATIO:
        return -np.inf
    total, count = 0.0, 0
    for index in range(len(candidates)):
        if candidates[index].valid and features[index].averaged:
            total += candidates[index].gain
            count += 1
    return total / count - EPSILON if count else np.inf


@helper
def _merit(candidate: Record, settings: Settings) -> float:
    by_ratio = settings.criterion == GAIN_RATIO
    return float(candidate.gain / candidate.split_info if by_ratio else candidate.gain)


@helper
def _best(
    candidates: Array, least_gain: float, ceiling: float, taken: int, settings: Settings
) -> int:
    least_info = EPSILON if settings.criterion == GAIN_RATIO else 0.0
    best, best_merit = LEAF, -np.inf
    for index in range(len(candidates)):
        candidate = candidates[index]
        if not candidate.valid or index == taken:
            continue
        if candidate.gain >= least_gain and candidate.split_info > least_info:
            merit = _merit(candidate, settings)
            if best_merit + TIE < merit <= ceiling:
                best, best_merit = index, merit
    return best


@helper
def add_branches(
    tree: Tree, node: Record, groups: Array, categories: int, settings: Settings
) -> None:
    """Add the children and routes of a test, from the groups that scoring it left."""
    style = _style(categories, settings)
    branches, listed = 2 if categories == 0 else 0, 0
    for index in range(len(groups)):
        if style == BINARY and groups[index].branch == 1:
            groups[index].branch = SET_ASIDE  # so categories absent here join the heavier set
        branches = max(branches, groups[index].branch + 1)
        listed += groups[index].branch != SET_ASIDE
    node.grouped = style != MULTIWAY
    node.rest = branches if listed < len(groups) else UNLISTED
    add_children(tree, node, branches + (listed < len(groups)), listed)
    position = node.first_route
    for index in range(len(groups)):
        if groups[index].branch != SET_ASIDE:
            route = tree.routes[position]
            route.category, route.branch = groups[index].category, groups[index].branch
            position += 1
