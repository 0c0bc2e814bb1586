"""A rule set's fit: made from a sample in one task, then counted on the whole table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from .._algorithm.jit import Array
from .._algorithm.routing import Rows
from .._algorithm.rules.matching import Rules, count_covered
from .._algorithm.rules.simplify import make_rules
from .._model.fitted_rules import FittedRules
from .cluster import fold
from .fit import warn_of_ids
from .parcels import Parcel
from .request import Request
from .sample import Sample
from .table import TrainingTable, training_table


def fit_rules(data: DataFrame, request: Request, sample_rows: int) -> FittedRules:
    with training_table(data, request) as table:
        table.report("making rules from a sample")
        rules = _rules_from_sample(table, min(sample_rows, table.task_rows))
        table.report("counting each rule's rows", 1.0)
        counts = _count(table, rules)
    fitted = FittedRules(
        schema=table.schema,
        smoothing=request.smoothing,
        costs=table.costs,
        rules=rules,
        covered=counts[:-1],
        totals=counts[-1],
    )
    warn_of_ids(table, fitted)
    return fitted


def _rules_from_sample(table: TrainingTable, limit: int) -> Rules:
    encoder, learner, seed, total = table.encoder, table.learner, table.request.seed, table.rows

    def draw(parcels: Iterator[Parcel]) -> Iterator[Parcel]:
        sample = Sample.empty(len(encoder.places) + 2, limit)
        for _, block in parcels:
            hashes = np.asarray(pd.util.hash_array(block.hashes ^ np.uint64(seed % 2**64)))
            wanted = sample.wanted(hashes)
            sample = sample.with_rows(hashes[wanted], np.vstack(encoder.rows(block.take(wanted))))
        yield Parcel(0, sample)

    def simplify(parcels: Iterator[Parcel]) -> Iterator[Parcel]:
        sample = fold(parcels, Sample.merge)
        rows = Rows(sample.values[:-2], sample.values[-2], sample.values[-1] * sample.copies)
        share = sample.copies.sum() / total
        settings = learner.settings._replace(
            min_branch_weight=share * learner.settings.min_branch_weight
        )
        yield Parcel(0, make_rules(replace(learner, settings=settings), rows, seed))

    cluster = table.cluster
    samples = cluster.merged(cluster.apply(table.blocks(), draw), Sample.merge, at_most=16)
    rules: Rules = cluster.only(cluster.apply(samples.repartition(1), simplify))
    return rules


def _count(table: TrainingTable, rules: Rules) -> Array:
    """The class weights of each rule's rows, and last of all rows."""
    shape = len(rules.labels) + 1, table.learner.width

    def count(blocks: Iterator[Rows]) -> Array:
        counts = np.zeros(shape)
        for rows in blocks:
            count_covered(rules, rows, counts[:-1])
            counts[-1] += np.bincount(rows.targets.astype(np.int64), rows.weights, shape[1])
        return counts

    return np.asarray(table.sum_rows(count, np.add, 8 * shape[0] * shape[1]))
