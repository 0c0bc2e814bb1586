"""Arrays without their zeros, for keeping and sending."""

from typing import Annotated, NamedTuple

import numpy as np

from .jit import Array, ArrayOf, Floats, Int64s, kernel

_LONGEST_STEP = 255
_Bytes = Annotated[Array, ArrayOf(np.uint8)]


class SparseArray(NamedTuple):
    steps: Array  # From one index to the next. A few zeros stay in, so that a step fits a byte.
    values: Array

    @staticmethod
    def of(numbers: Array) -> "SparseArray":
        steps, values = np.empty(numbers.size, np.uint8), np.empty(numbers.size)
        count = _gather(numbers.ravel(), np.empty(numbers.size, np.int64), steps, values)
        return SparseArray(steps[:count].copy(), narrowed(values[:count]))

    @property
    def size(self) -> int:
        """In bytes."""
        return self.steps.nbytes + self.values.nbytes

    def add_to(self, numbers: Array) -> None:
        """They must be contiguous, and have the shape of those that this was made of."""
        _scatter(self.steps, self.values.astype(float, copy=False), numbers.ravel())


def narrowed(numbers: Array) -> Array:
    """A copy, in the smallest type that holds them if all are whole and not negative."""
    greatest = numbers.max(initial=0)
    if numbers.min(initial=0) >= 0 and greatest < 2**32:
        whole = numbers.astype(np.min_scalar_type(int(greatest)))
        if (whole == numbers).all():
            return whole
    return numbers.copy()


@kernel
def _gather(numbers: Floats, indexes: Int64s, steps: _Bytes, values: Floats) -> int:
    """Returns how many steps and values there are. `indexes` is only room to work in."""
    found = 0
    for index in range(len(numbers)):
        indexes[np.uint64(found)] = index  # That of a zero is written over, to spare a branch.
        found += numbers[index] != 0
    count, last = 0, 0
    for index in indexes[:found]:
        while index - last > _LONGEST_STEP:
            steps[count], values[count] = _LONGEST_STEP, 0.0
            count, last = count + 1, last + _LONGEST_STEP
        steps[np.uint64(count)], values[np.uint64(count)] = index - last, numbers[np.uint64(index)]
        count, last = count + 1, index
    return count


@kernel
def _scatter(steps: _Bytes, values: Floats, numbers: Floats) -> None:
    index = np.uint64(0)
    for place in range(len(steps)):
        index += steps[place]
        numbers[index] += values[place]
