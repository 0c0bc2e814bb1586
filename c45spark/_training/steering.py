"""Forcing a test into a fitted tree, and growing the tree on. Both count all of it again."""

from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._algorithm.assembly import finished, renumbered
from .._algorithm.editing import (
    given_first,
    with_branches_in,
    with_forced_test,
    with_given_marks,
    with_test_of,
)
from .._algorithm.growing.forcing import ForcedTest
from .._algorithm.jit import Array
from .._algorithm.tree import LEAF, UNKNOWN, UNLISTED, Tree, nodes_under, with_room
from .._errors import InputError
from .._model.branches import Branches
from .._model.fitted_tree import FittedTree
from .._model.forced_tests import Cuts, Groups, cut_at, in_groups
from .best_tests import best_tests, no_rows_at
from .config import FitConfig
from .given_top import recounted, starting_from, with_open_leaves
from .tallying import with_tallies
from .training_set import TrainingSet
from .tree import fit_trees, record_held_out_errors


class WantedTest(NamedTuple):
    """As the arguments of `split` state it."""

    node: int
    feature: int
    at: Cuts | None
    groups: Groups | None
    missing: int | None
    keeps_below: bool

    @property
    def is_stated(self) -> bool:
        """Otherwise it is the feature's best test."""
        return self.at is not None or self.groups is not None


def with_test(
    training: TrainingSet, config: FitConfig, tree: Tree, wanted: WantedTest
) -> FittedTree:
    stump = _stated(training, tree, wanted) if wanted.is_stated else _best(training, tree, wanted)
    if not wanted.keeps_below:
        return as_fitted_tree(training, config, _with_new_leaves(training, tree, wanted, stump))
    old = tree.nodes[wanted.node]
    if stump.nodes["child_count"][0] != old["child_count"]:
        raise InputError(
            f"keep=True needs as many branches as node {wanted.node} has, which is "
            f"{old['child_count']}. This test has {stump.nodes['child_count'][0]}."
        )
    if len(stump.routes) and wanted.at is None:
        order = _old_branches(tree, wanted.node, stump)
        stump = with_branches_in(stump, order)
        if wanted.missing is not None and wanted.missing < len(order):
            wanted = wanted._replace(missing=int(order[wanted.missing]))
    if wanted.missing is None and wanted.is_stated and old["missing"] != UNKNOWN:
        wanted = wanted._replace(missing=int(old["missing"]))
    scored = _with_new_leaves(training, tree, wanted, stump)
    moved = with_test_of(tree, wanted.node, scored, wanted.node)
    return as_fitted_tree(training, config, recounted(training, moved))


def _old_branches(tree: Tree, node: int, stump: Tree) -> Array:
    """The branch of each new group: its own place, unless one has none of the categories there."""
    ways, count = Branches(tree).ways(node), int(stump.nodes["child_count"][0])
    overlaps, order = np.zeros((count, count)), np.arange(count)
    for code, group in stump.routes.tolist():
        if (child := ways.by_code.get(code, ways.other)) != node:
            overlaps[group, child - min(ways.shares)] += 1
    if overlaps.diagonal().all():
        return order
    overlaps += np.eye(count) / 2  # A tie stays in place.
    for _ in range(count):
        group, branch = divmod(int(overlaps.argmax()), count)
        order[group], overlaps[group], overlaps[:, branch] = branch, -1, -1
    return order


def _with_new_leaves(training: TrainingSet, tree: Tree, wanted: WantedTest, stump: Tree) -> Tree:
    """The stump's test at the node, counted, checked and scored."""
    _check_missing(wanted, int(stump.nodes["child_count"][0]))
    tree = with_forced_test(tree, wanted.node, stump)
    tree.nodes["missing"][wanted.node] = UNLISTED  # The test holds its gaps while it is counted.
    tree = recounted(training, tree)
    if not tree.nodes["weight"][wanted.node]:
        raise no_rows_at(wanted.node)
    test = ForcedTest(tree, wanted.node, training.learner.settings)
    if wanted.is_stated:
        _check_branches(training, wanted, test.known_weights)
    missing = _branch_for_gaps(training, wanted, stump, test)
    _check_branches(training, wanted, test.weights(missing))
    _check_direction(training, wanted, stump, test, missing)
    if wanted.is_stated or wanted.missing is not None:
        test.score(missing)
    test.place_gaps(missing)
    return tree


def leaves_to_grow(tree: Tree, node: int) -> Array:
    """Those under the node. A forced one stays a leaf, unless it is the node itself."""
    below = nodes_under(tree, node)
    is_held = tree.nodes["forced"][below] & (below != node)
    return np.asarray(below[(tree.nodes["feature"][below] == LEAF) & ~is_held])


def grown_on(training: TrainingSet, config: FitConfig, tree: Tree, leaves: Array) -> FittedTree:
    if 0 in leaves and not tree.nodes["exclusion"][0]:
        [grown] = fit_trees(training, [config])
    else:
        top = with_open_leaves(training, recounted(training, tree), leaves)
        with ExitStack() as kept:
            [grown] = fit_trees(starting_from(training, top, kept), [config])
        grown = replace(grown, grown_path=None)  # That path would end at the given tree.
    order = given_first(grown.tree, tree)
    tallied = grown.tallied and grown.tallied.among(order)
    return replace(
        grown, tree=with_given_marks(renumbered(grown.tree, order), tree), tallied=tallied
    )


def as_fitted_tree(training: TrainingSet, config: FitConfig, counted: Tree) -> FittedTree:
    tree = finished(counted)
    tree.nodes["held_out_error"] = tree.nodes["stranded_error"] = 0
    record_held_out_errors(training, [tree], [training.pruning(config)])
    return with_tallies(training, [FittedTree(**training.tree_fields(config), tree=tree)])[0]


def _stated(training: TrainingSet, tree: Tree, wanted: WantedTest) -> Tree:
    schema, feature = training.schema, wanted.feature
    if wanted.at is not None:
        return cut_at(schema, feature, wanted.at)
    assert wanted.groups is not None
    code_count = schema.features[feature].code_count
    above = Branches(tree).condition_on(feature, wanted.node)
    if above is None or above.codes is None:
        return in_groups(schema, feature, wanted.groups, range(code_count))
    return in_groups(schema, feature, wanted.groups, above.allowed(code_count))


def _best(training: TrainingSet, tree: Tree, wanted: WantedTest) -> Tree:
    free = with_room(tree, 0)
    free.nodes["exclusion"] = 0  # It binds only the learner.
    tests = best_tests(training, free, wanted.node)
    stump = next(test.stump for test in tests if test.feature == wanted.feature)
    if stump is None:
        is_constrained = training.learner.features["direction"][wanted.feature]
        causes = "every test would break its monotone constraint, " if is_constrained else ""
        raise InputError(
            f"{_name(training, wanted)!r} has no best test at node {wanted.node}: {causes}the rows "
            "there have one label, or one value of it. State a test with at= or groups=, or choose "
            "a feature that has one in candidates()."
        )
    other = next((test for test in tests if test.is_valid and test.feature != wanted.feature), None)
    if other:
        stump.nodes["runner_up"], stump.nodes["runner_up_ratio"] = other.feature, other.gain_ratio
    return stump


def _branch_for_gaps(
    training: TrainingSet, wanted: WantedTest, stump: Tree, test: ForcedTest
) -> int:
    if wanted.missing is not None:
        return wanted.missing
    if not wanted.is_stated:
        return int(stump.nodes["missing"][0])
    if training.learner.settings.learned_missing:
        return test.best_branch_for_gaps(_direction(training, wanted, stump))
    return UNKNOWN


def _direction(training: TrainingSet, wanted: WantedTest, stump: Tree) -> int:
    """Of the feature's constraint, if the test's first branch holds its lower values."""
    if stump.nodes["threshold"][0] == np.inf:  # Known against unknown has no order.
        return 0
    return int(training.learner.features["direction"][wanted.feature])


def _check_missing(wanted: WantedTest, branches: int) -> None:
    if wanted.missing is not None and wanted.missing >= branches:
        raise InputError(
            f"missing must be the number of a branch, from 0 to {branches - 1}, not "
            f"{wanted.missing}."
        )


def _check_branches(training: TrainingSet, wanted: WantedTest, weights: Array) -> None:
    if np.count_nonzero(weights) < 2:
        stated = f" at {wanted.at!r}" if wanted.at is not None else ""
        raise InputError(
            f"The test of {_name(training, wanted)!r}{stated} leaves no row on one side at node "
            f"{wanted.node}. A test needs rows in at least two branches."
        )


def _check_direction(
    training: TrainingSet, wanted: WantedTest, stump: Tree, test: ForcedTest, missing: int
) -> None:
    direction, name = _direction(training, wanted, stump), _name(training, wanted)
    if not direction:
        return
    if (np.diff(stump.routes["branch"]) < 0).any():
        raise InputError(
            f"{name!r} has a monotone constraint, so a test must cut its order, with the lower "
            "values first. Use at=."
        )
    if not test.keeps(direction, missing):
        raise InputError(
            f"That test would break the monotone constraint on {name!r}: at node {wanted.node} "
            "the label moves the other way. Choose another cut, or another feature."
        )


def _name(training: TrainingSet, wanted: WantedTest) -> str:
    return training.schema.features[wanted.feature].name
