"""Boosting: one tree after another, on the same cached rows."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from .._algorithm.boosting import Trial, likeliest, reweighting, vote_weight
from .._algorithm.jit import Array
from .._algorithm.packed import PackedTree
from .._algorithm.routing import Rows
from .._backends.interface import Message
from .._errors import warn
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_tree import FittedTree
from .config import FitConfig
from .training_set import TrainingSet
from .tree import (
    cut_to_size,
    grow,
    observe_thresholds,
    record_held_out_errors,
    shared_part,
    tree_fields,
)

_CHANCE = 1e-9  # Reweighting can leave a tree at exactly half, but for rounding.


def fit_boosted(training: TrainingSet, config: FitConfig) -> FittedEnsemble:
    fields = tree_fields(training, config)
    with ExitStack() as kept_misses:
        members, votes = _run_trials(training, config, fields, kept_misses)
    if not training.is_exact:
        observe_thresholds(training, [member.tree for member in members])
    weights = np.array(votes if any(votes) else [1.0])
    errors = _held_out_errors(training, members, weights)
    kept = int(np.argmin(errors)) + 1 if errors else len(members)
    return FittedEnsemble(
        **fields,
        trees=[PackedTree.of(member.tree) for member in members[:kept]],
        tree_weights=weights[:kept],
        totals=training.class_totals,
        held_out_errors=errors,
    )


def _run_trials(
    training: TrainingSet, config: FitConfig, fields: dict[str, Any], kept_misses: ExitStack
) -> tuple[list[FittedTree], list[float]]:
    """The trees, and the weights of their votes."""
    progress, growth = training.progress, config.growth
    members, votes, prefix = list[FittedTree](), list[float](), progress.prefix
    for number in range(growth.trials):
        progress.prefix = f"{prefix}tree {number + 1} of {growth.trials}: "
        if members and training.finishes_on_bins:
            _keep_misses(training, kept_misses)
        [tree] = grow(training, [shared_part(training, config.pruning)])
        record_held_out_errors(training, [tree])
        member = FittedTree(**fields, tree=cut_to_size(training, config.pruning, tree)[0])
        trial = _as_trial(training, member)
        error = _training_error(training, trial)
        if error >= 0.5 - _CHANCE and members:
            break
        members.append(member)
        votes.append(max(vote_weight(error, training.rows), 0.0))
        if not 0 < error < 0.5 - _CHANCE:
            break
        trial = trial._replace(factors=reweighting(error, growth.learning_rate * votes[-1]))
        training.view = replace(training.view, trials=(*training.view.trials, trial))
    progress.prefix = prefix
    if error >= 0.5 - _CHANCE and len(members) == 1 < growth.trials:
        warn(
            f"Boosting stopped at one tree, because a trial got {error:.0%} of the weight wrong, "
            "and it needs less than half. With many classes, use C45ForestClassifier."
        )
    return members, votes


def _keep_misses(training: TrainingSet, kept: ExitStack) -> None:
    """Send the rows down the earlier trees once, for all of a trial's passes.

    The blocks come from the dataset's own, not from the last trial's, so no lineage grows.
    """
    view, backend = training.view, training.backend

    def add_misses(messages: Iterator[Message]) -> Iterator[Message]:
        for key, block in messages:
            targets = view.labels(block.labels)[0]
            misses = (np.packbits(trial.misses(block.cells, targets)) for trial in view.trials)
            yield Message(key, block._replace(misses=tuple(misses)))

    kept.close()
    blocks = training.data.binned(training.config.settings.round_thresholds)
    training.binned = backend.keep(backend.map(blocks, add_misses), kept)


def _as_trial(training: TrainingSet, member: FittedTree) -> Trial:
    if not training.finishes_on_bins:
        return Trial(member.tree, member.estimates)
    return Trial(training.bins.on_bins(member.tree), member.estimates, training.bins.missing)


def _training_error(training: TrainingSet, trial: Trial) -> float:
    """The weights lie on a grid, so their sums do not depend on the order of the rows."""
    training.progress.report("weighing the rows")
    read = training.finishing_rows

    def count(blocks: Iterator[Any]) -> Array:
        sums = np.zeros(2)
        for rows in map(read, blocks):
            sums += rows.weights @ trial.misses(rows.values, rows.targets), rows.weights.sum()
        return sums

    wrong, total = training.data.sum(training.finishing_blocks, count, np.add, 16)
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
                sums[number] += rows.weights @ (likeliest(votes) != rows.targets)
            sums[-1] += rows.weights.sum()
        return sums

    sums = training.sum_held_out(count, np.add, 8 * len(members))
    return list((sums[:-1] / sums[-1]).tolist())
