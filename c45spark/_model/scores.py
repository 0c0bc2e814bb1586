"""What a model gives for some rows."""

from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array

_NO_NODES = np.empty(0, np.int32)


class Scores(NamedTuple):
    estimates: Array  # (rows, classes) probabilities, or (rows, 1) means
    node_ids: Array = _NO_NODES  # The node that got most of each row, or the rule that fired.


class ScoredGroups(NamedTuple):
    """Some rows, in groups that have the same estimates."""

    rows: Array
    groups: Array  # Of each row.
    estimates: Array  # (groups, classes) probabilities, or (groups, 1) means
    choices: Array  # The index of each group's class.
