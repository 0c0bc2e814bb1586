"""Score each feature, choose one, and write its test into the tree."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..bagging import next_feature
from ..jit import Array, Record, as_int, helper, inlined
from ..settings import (
    BINARY,
    EPSILON,
    GAIN_RATIO,
    MULTIWAY,
    TIE,
    Settings,
    learns_gaps,
    weighs_noise,
)
from ..tree import LEAF, UNKNOWN, UNLISTED, Tree, add_children, children
from .binary import score_two_sets
from .categorical import charge_categories, score_groups, score_known_against_unknown, tabulate
from .continuous import score_thresholds, score_unknown_low
from .entries import (
    KNOWN_SUMS,
    NODE_SUMS,
    UNKNOWN_RANK,
    Workspace,
    case_of,
    count_known,
    is_constant,
    sum_two_classes,
)
from .grouping import SET_ASIDE, score_grouping
from .impurity import merit
from .noise import noise_of_groups, price_of_categories, sums_of

_HEAVIEST_WITH_FULL_FLOOR = 250_000.0
Held = TypeVar("Held")  # A node's cases, in whatever form its grower holds them.


@inlined
def score_features(
    score: Callable[[Held, int, Record, Workspace, Settings], None],
    cases: Held,
    path: np.uint64,
    exclusion: np.int8,
    features: Array,
    work: Workspace,
    settings: Settings,
) -> None:
    """Fill in the workspace's candidates. `score` hands one feature's cases to `score_feature`."""
    for index in range(len(features)):
        work.candidates[index].valid, work.order[index] = False, index
    offered = 0
    for tried in range(len(features)):
        drawn = next_feature(path, tried, work.order, settings)
        if not features[drawn].excluded_by >> np.uint64(exclusion) & np.uint64(1):
            score(cases, drawn, features[drawn], work, settings)
        offered += work.candidates[drawn].valid
        if 0 < settings.features_per_node <= offered:
            break


@helper
def score_feature(
    entries: Array,
    cases: Array,
    feature: Record,
    work: Workspace,
    settings: Settings,
    candidate: Record,
) -> int:
    """Fill in the feature's best test. Returns how many groups describe its branches.

    The workspace must hold the node's weight and sums. Where missing values choose their branch,
    unknown is one more category, or a number above all others, or one below them.
    """
    candidate.valid, candidate.missing = False, UNKNOWN
    if is_constant(entries):
        return 0
    known = count_known(entries)
    _leave_out(entries[known:], cases, work.totals[0], work.sums)
    scored = entries[:known]
    if known < len(entries) and learns_gaps(work.totals[0].weight - work.totals[0].known, settings):
        scored, candidate.missing = entries, 1
        _leave_out(entries[:0], cases, work.totals[0], work.sums)
    if known == 0 or is_constant(scored):
        return 0
    if weighs_noise(settings):
        side = sums_of(scored, cases)
        work.totals[0].squares, work.totals[0].squared_weight = side.squares, side.squared_weight
    if feature.categories == 0:
        score_thresholds(scored, cases, feature.direction, work, settings, candidate)
        if known < len(scored):
            score_unknown_low(scored, known, cases, feature.direction, work, settings, candidate)
        return 0
    count = tabulate(scored, cases, work, settings)
    _score_categories(count, _style(feature.categories, settings), work, settings, candidate)
    if known < len(scored) and count > 2:
        score_known_against_unknown(entries[known:], cases, count, work, settings, candidate)
    return count


@inlined
def _score_categories(
    count: int, style: int, work: Workspace, settings: Settings, candidate: Record
) -> None:
    if style == MULTIWAY:
        score_groups(count, work, settings, candidate)
    elif style == BINARY:
        score_two_sets(count, work, settings, candidate)
    else:
        score_grouping(count, work, settings, candidate)
    if weighs_noise(settings):
        if style == MULTIWAY:  # Two sets have paid as they were chosen.
            cost = price_of_categories(count, settings) * noise_of_groups(count, work)
            candidate.gain -= cost / work.totals[0].weight
        candidate.valid = candidate.valid and (candidate.gain > TIE or not settings.cuts_must_gain)
    elif settings.category_cost:
        charge_categories(count, work, settings, candidate)


@helper
def _style(categories: int, settings: Settings) -> int:
    values = categories + 1 if settings.learned_missing else categories
    return settings.categorical_split if values > 2 else MULTIWAY


@helper
def _leave_out(unknown: Array, cases: Array, totals: Record, sums: Array) -> None:
    """Set the known weight and sums: the node's, less those of the unknown entries."""
    for label in range(sums.shape[1]):
        sums[KNOWN_SUMS, label] = sums[NODE_SUMS, label]
    totals.known = totals.weight
    if sums.shape[1] == 2:
        weight, second_class = sum_two_classes(unknown, cases)
        totals.known -= weight
        sums[KNOWN_SUMS, 1] -= second_class
        sums[KNOWN_SUMS, 0] = totals.known - sums[KNOWN_SUMS, 1]
        return
    for index in range(len(unknown)):
        case = cases[case_of(unknown[index])]
        totals.known -= case.weight
        sums[KNOWN_SUMS, case.label] -= case.amount


@helper
def best_feature(candidates: Array, features: Array, weight: float, settings: Settings) -> int:
    """LEAF if no feature has a test. The weight is the node's."""
    least_gain = _least_gain(candidates, features, settings)
    return _best(candidates, weight, least_gain, np.inf, as_int(LEAF), settings)


def in_order_of_preference(
    candidates: Array, features: Array, weight: float, settings: Settings
) -> Array:
    """All features, from the one that the rule chooses to those that it excludes."""
    least_gain = _least_gain(candidates.view(np.recarray), features.view(np.recarray), settings)
    gains, infos = candidates["gain"], candidates["split_info"]
    is_admitted = (
        candidates["valid"] & (gains >= least_gain) & (infos > _least_info(weight, settings))
    )
    merits = merit(gains, np.where(infos > 0, infos, np.inf), settings)  # type: ignore[arg-type]
    order = np.lexsort((-np.round(merits, 9), ~candidates["valid"], ~is_admitted))
    best = best_feature(candidates.view(np.recarray), features.view(np.recarray), weight, settings)
    return order[np.argsort(order != best, kind="stable")]


@helper
def choose_feature(
    node: Record, candidates: Array, features: Array, gain_unit: float, settings: Settings
) -> int:
    """Set the node's feature and scores, or make it a leaf. Returns the feature or LEAF."""
    best = best_feature(candidates, features, node.weight, settings)
    node.feature = LEAF
    if best == LEAF:
        return LEAF
    winner = candidates[best]
    gain = max(winner.gain, 0.0) * gain_unit
    if gain < settings.min_gain or gain / winner.split_info < settings.min_gain_ratio:
        return LEAF
    node.feature, node.gain, node.split_info = best, gain, winner.split_info
    least_gain = _least_gain(candidates, features, settings)
    ceiling = merit(winner.gain, winner.split_info, settings) + TIE
    node.runner_up = _best(candidates, node.weight, least_gain, ceiling, best, settings)
    if node.runner_up == LEAF:
        node.runner_up = _best(candidates, node.weight, -np.inf, ceiling, best, settings)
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
def _least_info(weight: float, settings: Settings) -> float:
    """C4.5's floor is a share of the node. At a large one, it would ask for ever more rows."""
    if settings.criterion != GAIN_RATIO:
        return 0.0
    return EPSILON * _HEAVIEST_WITH_FULL_FLOOR / max(weight, _HEAVIEST_WITH_FULL_FLOOR)


@helper
def _best(
    candidates: Array,
    weight: float,
    least_gain: float,
    ceiling: float,
    taken: int,
    settings: Settings,
) -> int:
    least_info = _least_info(weight, settings)
    best, best_merit = LEAF, -np.inf
    for index in range(len(candidates)):
        candidate = candidates[index]
        if not candidate.valid or index == taken:
            continue
        if candidate.gain >= least_gain and candidate.split_info > least_info:
            own = merit(candidate.gain, candidate.split_info, settings)
            if best_merit + TIE < own <= ceiling:
                best, best_merit = index, own
    return best


@helper
def add_threshold(tree: Tree, index: int, winner: Record) -> None:
    """Add the two children of a continuous test."""
    node = tree.nodes[index]
    node.grouped, node.rest, node.missing = False, UNLISTED, winner.missing
    add_children(tree, index, as_int(2), as_int(0))


@helper
def add_branches(
    tree: Tree, index: int, groups: Array, categories: int, settings: Settings
) -> None:
    """Add the children and routes of a categorical test, from the groups that scoring it left."""
    node, style = tree.nodes[index], _style(categories, settings)
    if style == BINARY and not settings.learned_missing:
        # The heavier set gets no routes, so that categories which are absent here join it.
        _move_groups(groups, as_int(1), as_int(SET_ASIDE))
    branches, aside = 0, 0
    for number in range(len(groups)):
        branches = max(branches, groups[number].branch + 1)
        aside += groups[number].branch == SET_ASIDE
    node.grouped = style != MULTIWAY or branches < len(groups)
    node.rest, node.missing = UNLISTED, UNKNOWN
    child_count = branches + 1 if aside else branches
    if settings.learned_missing:  # Its rest is the heaviest branch, so every group needs a route.
        _move_groups(groups, as_int(SET_ASIDE), branches)
        aside = 0
    elif aside:
        node.rest = branches
    if groups[-1].category == UNKNOWN_RANK:
        node.missing = groups[-1].branch
        groups = groups[:-1]
    add_children(tree, index, child_count, len(groups) - aside)
    _fill_routes(tree.routes[node.first_route :], groups)


@helper
def _move_groups(groups: Array, old_branch: int, new_branch: int) -> None:
    for number in range(len(groups)):
        if groups[number].branch == old_branch:
            groups[number].branch = new_branch


@helper
def _fill_routes(routes: Array, groups: Array) -> None:
    count = 0
    for number in range(len(groups)):
        group = groups[number]
        if group.branch != SET_ASIDE:
            routes[count].category, routes[count].branch = group.category, group.branch
            count += 1


@helper
def place_the_unseen(nodes: Array, node: Record, settings: Settings) -> None:
    """With learned missing values, all that has chosen no branch goes with the heaviest.

    Each child's `share` must hold the weight of the rows that have a branch.
    """
    if settings.learned_missing:
        heaviest = as_int(node.first_child)
        for child in children(node):
            if nodes[child].share > nodes[heaviest].share:
                heaviest = child
        if node.missing == UNKNOWN:
            node.missing = heaviest - node.first_child
        if node.route_count:
            node.rest = heaviest - node.first_child
