"""From probabilities to a class."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._algorithm.estimates import likeliest
from .._algorithm.jit import Array
from .._algorithm.settings import TIE

_LEAST_THRESHOLD = 1e-100  # As in MLlib, a class whose threshold is 0 wins wherever it is possible.


@dataclass(frozen=True)
class Decision:
    """The class of the greatest merit is chosen. The earliest within `tie` of it wins."""

    costs: Array | None  # (actual, predicted)
    thresholds: Array | None
    tie: ClassVar[float] = TIE

    @cached_property
    def merits(self) -> Array | None:
        """The matrix that turns probabilities into merits. Without one, they are the merits."""
        if self.costs is not None:
            return np.asarray(-self.costs / (self.costs.max() or 1))
        if self.thresholds is not None:
            return np.diag(1 / self.thresholds.clip(_LEAST_THRESHOLD))
        return None

    def choose(self, probabilities: Array) -> Array:
        """The index of each row's class."""
        return likeliest(probabilities if self.merits is None else probabilities @ self.merits)
