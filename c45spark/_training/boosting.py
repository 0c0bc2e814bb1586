"""Boosting: one tree after another, on the same cached rows."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from .._algorithm.boosting import Trial, reweighting, vote_weight
from .._algorithm.estimates import likeliest
from .._algorithm.growing.counting import BinnedRows
from .._algorithm.jit import Array
from .._algorithm.packed import PackedTree
from .._algorithm.routing import Rows
from .._algorithm.tree import Tree
from .._backends.interface import add_arrays
from .._data.blocks import BinnedBlock, Block
from .._errors import warn
from .._model.calibration import Calibration
from .._model.fitted import TreeFields
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_tree import FittedTree
from .._targets.class_params import cost_factors, cost_table
from .config import FitConfig
from .given_top import recounted
from .steering import as_fitted_tree
from .training_set import TrainingSet
from .tree import cut_to_size, grow, observe_thresholds, record_held_out_errors, shared_part

_CHANCE = 1e-9  # Reweighting can leave a tree at exactly half, but for rounding.


def fit_boosted(training: TrainingSet, config: FitConfig) -> FittedEnsemble:
    fields = training.tree_fields(config)
    with ExitStack() as kept_misses:
        members, votes = _run_trials(training, config, fields, kept_misses)
    if not training.is_exact:
        observe_thresholds(training, [member.tree for member in members])
    weights = np.array(votes if any(votes) else [1.0])
    errors = _held_out_errors(training, members, weights)
    kept = int(np.argmin(errors)) + 1 if errors else len(members)
    return _as_ensemble(training, config, members[:kept], weights[:kept], errors)


def refit_boosted(
    training: TrainingSet, config: FitConfig, given: Iterator[Tree]
) -> FittedEnsemble:
    """The trials run again with the given trees. One no better than chance gets no vote."""
    members, votes, weighted = [], [], training
    for tree in given:
        members.append(as_fitted_tree(weighted, config, recounted(weighted, tree)))
        weighted = weighted.with_trial(Trial(members[-1].tree, members[-1].estimates), None)
        error = _newest_error(weighted)
        votes.append(vote_weight(error, training.counted_rows) if error < 0.5 - _CHANCE else 0.0)
        if votes[-1] > 0 and error:
            step = config.growth.learning_rate * votes[-1]
            weighted = weighted.reweighted(reweighting(error, step))
    weights = np.array(votes).clip(0) if max(votes) > 0 else np.ones(len(votes))
    errors = _held_out_errors(training, members, weights)
    return _as_ensemble(training, config, members, weights, errors)


def _as_ensemble(
    training: TrainingSet,
    config: FitConfig,
    members: list[FittedTree],
    weights: Array,
    errors: list[float],
) -> FittedEnsemble:
    calibration = _without_cost_weights(training, config)
    return FittedEnsemble(
        **training.tree_fields(config),
        trees=[PackedTree.of(member.tree) for member in members],
        tree_weights=weights,
        totals=training.class_totals,
        held_out_errors=errors,
        calibration=calibration,
        undoes_cost_weights=calibration is not None,
    )


def _without_cost_weights(training: TrainingSet, config: FitConfig) -> Calibration | None:
    """Votes are no probabilities, so costs cannot simply be applied to them.

    The trees learn on rows that are weighted by the costs. This map takes those weights out of
    the votes again, and with two classes the cheaper class is then the one that wins the vote.
    """
    label = training.schema.label
    costs = cost_table(config.growth.boosted_costs, label, training.table.known_classes)
    if costs is None or len(label.categories) < 2:
        return None
    return Calibration.without_class_factors(cost_factors(costs, training.class_totals))


def _run_trials(
    training: TrainingSet, config: FitConfig, fields: TreeFields, kept_misses: ExitStack
) -> tuple[list[FittedTree], list[float]]:
    """The trees, and the weights of their votes."""
    progress, growth = training.progress, config.growth
    members: list[FittedTree] = []
    votes: list[float] = []
    prefix = progress.prefix
    for number in range(1, growth.tree_count + 1):
        progress.prefix = f"{prefix}tree {number} of {growth.tree_count}: "
        prunings = [shared_part(training, config)]
        [tree], training = grow(training, prunings, kept_misses)
        record_held_out_errors(training, [tree], prunings)
        member = FittedTree(**fields, tree=cut_to_size(training, config.pruning, tree)[0])
        progress.report("weighing the rows")
        is_last = number == growth.tree_count
        training = training.with_trial(
            Trial(member.tree, member.estimates), None if is_last else kept_misses
        )
        error = _newest_error(training)
        is_chance = error >= 0.5 - _CHANCE
        if is_chance and members:
            break
        members.append(member)
        votes.append(max(vote_weight(error, training.counted_rows), 0.0))
        if is_chance or error == 0:
            break
        training = training.reweighted(reweighting(error, growth.learning_rate * votes[-1]))
    progress.prefix = prefix
    if is_chance and len(members) == 1 and growth.tree_count > 1:
        warn(
            f"Boosting stopped at one tree, because a trial got {error:.0%} of the weight wrong, "
            "and it needs less than half. With many classes, use C45ForestClassifier."
        )
    return members, votes


def _newest_error(training: TrainingSet) -> float:
    """The weights lie on a grid, so their sums do not depend on the order of the rows."""
    table, reader = training.table, training.reader

    def weigh(parts: Iterator[tuple[Rows | BinnedRows, Array | None]]) -> Array:
        sums = np.zeros(2)
        for rows, missed in parts:
            sums += rows.weights[missed].sum(), rows.weights.sum()
        return sums

    def count_binned(blocks: Iterator[BinnedBlock]) -> Array:
        return weigh(map(reader.binned_rows_and_misses, blocks))

    def count(blocks: Iterator[Block]) -> Array:
        return weigh(map(reader.rows_and_misses, blocks))

    if training.finishes_on_bins:
        wrong, total = table.sum(training.binned, count_binned, add_arrays, 16)
    else:
        wrong, total = table.sum(table.blocks, count, add_arrays, 16)
    return float(wrong / total)


def _held_out_errors(
    training: TrainingSet, members: list[FittedTree], weights: Array
) -> list[float]:
    """Of the first tree, of the first two, and so on."""
    if not training.held_out_rows:
        return []
    training.progress.report("choosing the number of trials")
    classes = len(training.schema.classes)

    def count(blocks: Iterator[Rows]) -> Array:
        sums = np.zeros(len(members) + 1)
        for rows in (run for block in blocks for run in block.in_runs(classes)):
            votes = np.zeros((len(rows.weights), classes))
            for number, member in enumerate(members):
                votes += weights[number] * member.score(rows.values).estimates
                sums[number] += rows.weights[likeliest(votes) != rows.targets].sum()
            sums[-1] += rows.weights.sum()
        return sums

    sums = training.sum_held_out(count, add_arrays, 8 * len(members))
    return list((sums[:-1] / sums[-1]).tolist())
