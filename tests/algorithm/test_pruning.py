import numpy as np
import pytest
from support import local
from support.tables import random_rows

from c45spark._algorithm.learner import Pruning
from c45spark._algorithm.pruning import complexity, held_out
from c45spark._algorithm.routing import blend
from c45spark._algorithm.settings import SQUARED_ERROR
from c45spark._algorithm.tree import children


def below(tree, index):
    return children(tree.nodes.view(np.recarray)[index])


def leaves(tree):
    return (tree.nodes["feature"] < 0).sum()


def grown_and_counted(seed, pruning, regression=False):
    options = local.CART | ({"criterion": SQUARED_ERROR} if regression else {})
    (rows, categories), (held, _) = (
        random_rows(seed + n, 300, 0 if regression else 3, 0) for n in (0, 100)
    )
    learner = local.learner_for(rows, categories, pruning, **options)
    tree = learner.fit_locally(rows)
    sums = held_out.new_node_sums(tree, learner.stats)
    held_out.add_rows(tree, held, learner.stats, sums)
    held_out.record_errors(tree, sums, learner.stats)
    return learner, tree, held


def error_on(tree, rows, regression):
    ends = blend(tree, rows.values, tree.stats)[1]
    losses = (
        (tree.stats[ends, 0] - rows.targets) ** 2
        if regression
        else tree.stats[ends].argmax(axis=1) != rows.targets
    )
    return np.average(losses, weights=rows.weights)


@pytest.mark.parametrize("penalty", [0.5, 0.1])
def test_pep_keeps_only_subtrees_that_win_by_a_standard_error(penalty):
    rows, categories = random_rows(1, 400)
    whole = local.fit(rows, categories, Pruning("none"))

    def prune(index):
        weight = whole.nodes["weight"][index]
        as_leaf = weight - whole.stats[index].max() + penalty
        errors, count = np.sum(
            [prune(child) for child in below(whole, index)] or [(as_leaf, 1)], axis=0
        )
        margin = np.sqrt(max(errors * (weight - errors) / weight, 0))
        return (as_leaf, 1) if as_leaf <= errors + margin else (errors, count)

    assert (
        1
        < leaves(local.fit(rows, categories, Pruning("pep", leaf_penalty=penalty)))
        == prune(0)[1]
        < leaves(whole)
    )


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_held_out_errors_on_the_path_are_those_of_its_trees(regression, seed):
    learner, tree, held = grown_and_counted(seed, Pruning("cost_complexity", False), regression)
    path = complexity.pruning_path(tree, learner.settings.criterion)
    trees = [complexity.tree_at(tree, path, row) for row in range(len(path.alphas))]
    errors = [error_on(each, held, regression) for each in trees]
    np.testing.assert_allclose(path.held_out_errors, errors)
    assert path.leaves.tolist() == list(map(leaves, trees))
    assert error_on(learner.cut_to_size(tree)[0], held, regression) == pytest.approx(min(errors))
    learner, tree, _ = grown_and_counted(seed, Pruning("reduced_error", False), regression)
    reduced = learner.cut_to_size(tree)[0]
    assert error_on(reduced, held, regression) <= min(errors) + 1e-9
    assert leaves(reduced) < path.leaves[0]


@pytest.mark.parametrize("most", [1, 5, 20])
def test_max_leaves_gives_the_largest_tree_of_the_path_that_fits(most):
    rows, categories = random_rows(2, 400)
    path = complexity.pruning_path(local.fit(rows, categories), 0)
    assert (
        leaves(local.fit(rows, categories, Pruning(max_leaves=most)))
        == path.leaves[path.leaves <= most].max()
    )
