"""What each node of a tree, or each rule, predicts."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._algorithm.jit import Array
from .schema import Schema
from .wording import plain


@dataclass(frozen=True)
class Outcomes:
    schema: Schema
    estimates: Array  # (nodes, classes) probabilities, or (nodes, 1) means
    labels: Array  # The index of each node's class.
    weights: Array  # Of the training rows.
    errors: Array  # Their misclassified weight, or squared error.
    leaf_ids: Array

    @cached_property
    def predictions(self) -> Array:
        """In the label's type."""
        if self.schema.regression:
            return self.estimates[:, 0]
        return self.schema.class_values(self.labels)

    @cached_property
    def decimals(self) -> int:
        """How many decimals show the first digits in which the nodes' means differ."""
        means = self.estimates[:, 0]
        return 3 - math.floor(math.log10(np.ptp(means) or abs(means[0]) or 1))

    def in_words(self, node_id: int) -> str:
        if self.schema.regression:
            return f"{round(self.estimates[node_id, 0], self.decimals + 2) + 0.0:.15g}"
        return plain(self.schema.class_name(self.labels[node_id]))
