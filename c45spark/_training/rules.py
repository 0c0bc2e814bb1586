"""A rule set's fit: made from a sample in one task, then counted on the whole table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._algorithm.rules.matching import Rules, count_decided
from .._algorithm.rules.rule_set import make_rules
from .._backends.interface import Message
from .._data.blocks import Block
from .._data.row_keys import seeded
from .._data.sketches import Sample
from .._model.fitted_rules import FittedRules
from .._targets.class_params import cost_factors
from .config import FitConfig
from .encoded_table import Checked, TaskBlocks, with_checksums
from .training_set import TrainingSet

_ROWS_WITH_SMALLEST_LEAVES = 20_000


def fit_rules(training: TrainingSet, config: FitConfig) -> FittedRules:
    fields = training.model_fields(config)
    training.progress.report("making rules from a sample", 0.0)
    rules = _rules_from_sample(training, config)
    counts = count_rules(training, rules)
    # A rule that decides no training row is dropped. New rows may still need the default.
    kept = np.append(np.flatnonzero(counts[:-1].any(axis=1)), len(counts) - 1)
    return FittedRules(
        **fields, rules=rules.take(kept), covered=counts[kept], totals=counts.sum(axis=0)
    )


def _rules_from_sample(training: TrainingSet, config: FitConfig) -> Rules:
    reader, seed, total = training.reader, config.growth.seed, training.rows
    learner = replace(training.learner, pruning=config.pruning)
    factors = cost_factors(training.costs(config), training.class_totals)
    limit = min(config.sample_rows, training.table.task_rows)
    keying = training.table.keying

    def draw(messages: Iterator[Message[Block]]) -> Iterator[Message[Checked[Sample]]]:
        blocks = TaskBlocks(messages, keying)
        sample = Sample.empty(len(learner.features) + 2, limit)
        for block in map(reader.block, blocks):
            hashes = seeded(block.hashes, seed)
            wanted = sample.wanted(hashes)
            rows = reader.encode(block.take(wanted))
            columns = np.vstack([rows.values, rows.targets, rows.weights])
            sample = sample.with_rows(hashes[wanted], columns, np.ones(len(wanted)))
        yield Message(0, (blocks.checksum, sample))

    def simplify(drawn: Checked[Sample]) -> Checked[Rules]:
        checksum, sample = drawn
        values, targets, weights = sample.values[:-2], sample.values[-2], sample.values[-1]
        # A row counts for as much as getting it wrong costs.
        weights = weights * sample.copies * factors[targets.astype(np.intp)]
        rows = Rows(values, targets, weights, sample.hashes)
        least = learner.settings.min_branch_weight * sample.copies.sum() / total
        # The work grows with leaves times rows, so a larger sample gets larger leaves.
        scale = len(rows.weights) / _ROWS_WITH_SMALLEST_LEAVES
        min_cases = learner.settings.min_cases
        if scale > 1:
            min_cases = max(min_cases, 2 * scale)
        settings = learner.settings._replace(min_branch_weight=float(least), min_cases=min_cases)
        return checksum, make_rules(replace(learner, settings=settings), rows, seed)

    sample = training.table.blocks.map(draw).merge_in_one_task(with_checksums(Sample.merge))
    checksum, rules = sample.map_contents(simplify).only()
    training.table.check(checksum)
    return rules


def count_rules(training: TrainingSet, rules: Rules) -> Array:
    """The class weights of the rows that each rule decides."""
    training.progress.report("counting each rule's rows", 1.0)
    shape = len(rules.labels), training.learner.width

    def count(blocks: Iterator[Rows]) -> Array:
        counts = np.zeros(shape)
        for rows in blocks:
            count_decided(rules, rows, counts)
        return counts

    return training.sum_rows(count, 8 * shape[0] * shape[1])
