"""All that decides a model's answer. Exports, paths and reasons read only this.

A row is scored in four steps:

1. Each of the `inputs` is read as its column in the `schema` says.
2. The first rule that the row meets gives its estimates. In a tree, the row follows the branches
   whose conditions it meets, and gets the estimates of the node where it ends. A row that is
   shared gets the sum over the branches, each times its share.
3. An ensemble adds up its trees' estimates, each times its share of the votes, and then applies
   its `calibration`. The estimates of a single tree or a rule set are calibrated already.
4. The target's `decision`, if it has one, turns the estimates into a class.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._schema.columns import Schema
from .._targets.target import Target
from .branches import Branches
from .calibration import Calibration
from .conditions import Condition
from .wording import Wording


@dataclass(frozen=True)
class Outcomes:
    target: Target
    estimates: Array
    weights: Array  # Of the training rows.
    errors: Array  # What the estimates get wrong of them.
    leaf_ids: Array

    @cached_property
    def labels(self) -> Array:
        """The index of each node's class, which is that of a row that ends there."""
        return self.target.choices(self.estimates)

    @cached_property
    def predictions(self) -> Array:
        return self.target.predictions(self.estimates)

    def in_words(self, node_id: int) -> str:
        return self.target.prediction_text(self.predictions.item(node_id), self.decimals)

    def rate_text(self, rate: float) -> str:
        return self.target.rate_text(rate, self.decimals)

    @cached_property
    def decimals(self) -> int:
        """How many decimals show the first digits in which the nodes' estimates differ."""
        first = self.estimates[:, 0]
        return 3 - math.floor(math.log10(np.ptp(first) or abs(first[0]) or 1))


class DescribedTree(NamedTuple):
    branches: Branches
    outcomes: Outcomes
    wording: Wording


class DescribedRules(NamedTuple):
    conditions: list[
        list[Condition]
    ]  # Of each rule in order. The last has none: it is the default.
    outcomes: Outcomes
    wording: Wording


class Votes(NamedTuple):
    """How an ensemble joins its trees."""

    weights: Array
    shares: Array  # The weights, scaled to add up to 1.
    calibration: Calibration | None


@dataclass(frozen=True, kw_only=True)
class Description:
    """It has either `rules`, or one tree, or trees and their `votes`."""

    schema: Schema  # Without the rare values of columns that are not tested.
    inputs: list[int]  # The features that are tested.
    target: Target
    leaf_count: int
    directions: tuple[int, ...]  # 1 or -1 where the last estimate must rise or fall with a feature.
    matches_near_misses: bool  # Otherwise they are unseen.
    rules: DescribedRules | None = None
    votes: Votes | None = None
    describe_trees: Callable[[], list[DescribedTree]] = list

    @cached_property
    def trees(self) -> list[DescribedTree]:
        """They are described only now, so that an export can refuse a large model at once."""
        return self.describe_trees()

    @property
    def estimate_names(self) -> list[str]:
        return self.target.estimate_names(self.target.estimate_prefix)

    @property
    def outcomes(self) -> list[Outcomes]:
        """Of the rules, or of each tree."""
        return [self.rules.outcomes] if self.rules else [tree.outcomes for tree in self.trees]
