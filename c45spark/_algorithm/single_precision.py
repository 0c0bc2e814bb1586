"""A 32-bit float stands for its shortest decimal, so that 0.2 is 0.2 however it arrives."""

import numpy as np

from .jit import Array, Floats, helper, kernel

_POWERS = np.array([float(10**exponent) for exponent in range(60)])


def as_decimals(numbers: Array) -> Array:
    """Each number rounded to single precision, and then to the fewest digits that tell it apart."""
    with np.errstate(over="ignore"):
        decimals = np.array(numbers, np.float32, ndmin=1).astype(float)
    _shorten(decimals, _POWERS)
    return decimals


def greatest_up_to(bounds: Array) -> Array:
    """The greatest 32-bit float that does not exceed each bound, as a decimal."""
    with np.errstate(over="ignore"):
        nearest = bounds.astype(np.float32)
    lower = np.nextafter(nearest, np.float32(-np.inf))
    return as_decimals(np.where(nearest > bounds, lower, nearest))


def last_double_up_to(threshold: float) -> float:
    """The greatest double whose decimal does not exceed the threshold."""
    if np.isinf(threshold):
        return threshold
    last = np.float32(threshold)
    if as_decimals(np.array(last))[0] > threshold:
        last = np.nextafter(last, np.float32(-np.inf))
    middle = (float(last) + float(np.nextafter(last, np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == last else float(np.nextafter(middle, -np.inf))


@kernel
def _shorten(numbers: Floats, powers: Floats) -> None:
    for index in range(len(numbers)):
        if 0 < abs(numbers[index]) < np.inf:
            numbers[index] = _shortest(numbers[index], powers)


@helper
def _shortest(number: float, powers: Array) -> float:
    """Single precision keeps any 6 digits, and never needs more than 9."""
    first_digit = int(np.floor(np.log10(abs(number))))
    for digits in range(6, 10):
        decimals = digits - 1 - first_digit
        power = powers[abs(decimals)]
        short = np.rint(number * power) / power if decimals > 0 else np.rint(number / power) * power
        if np.float32(short) == number:
            return float(short)
    return number
