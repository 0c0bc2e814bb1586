"""Where a threshold lies between two neighbouring values."""

import numpy as np

from ..jit import Record, helper
from ..settings import Settings

_NOISE = 2e-15
_SHOWN_TOLERANCE = 1e-6
_EXACT_POWERS = 22  # A double holds every power of ten up to this one.


@helper
def set_threshold(node: Record, low: float, high: float, settings: Settings) -> None:
    """From `low` up to, but never reaching, `high`. That is NaN if only unknown values are above.

    For observed thresholds it is a bound: the threshold is the greatest training value
    up to it. The slack admits a value that lies exactly midway.
    """
    middle = low / 2 + high / 2
    if settings.round_thresholds:
        middle = roundest(low, high, middle)
    elif settings.midpoints:  # The halves' rounding errors would show as 0.15000000000000002.
        noise = _NOISE * abs(middle)
        if noise:
            middle = roundest(max(low, middle - noise), min(high, middle + noise), middle)
    else:
        middle = min(middle + 2e-9 * (high / 2 - low / 2), np.nextafter(high, low))
    node.below, node.above = low, high
    if np.isnan(high):
        node.threshold = np.inf
    else:
        node.threshold = middle if low <= middle < high else low


@helper
def roundest(low: float, high: float, near: float) -> float:
    """The number with the fewest significant digits in [low, high), and of those the nearest."""
    if low <= 0 < high:
        return 0.0
    size = max(abs(low), abs(high))
    if not 0 < size < np.inf:
        return low
    top = int(np.floor(np.log10(size)))
    for exponent in range(min(top, _EXACT_POWERS), max(top - 16, -_EXACT_POWERS - 1), -1):
        power = 10.0 ** abs(exponent)
        nearest = np.rint(near / power if exponent > 0 else near * power)
        for step in (0.0, -1.0, 1.0):
            number = (nearest + step) * power if exponent > 0 else (nearest + step) / power
            if low <= number < high:
                return float(number)
    return near if low <= near < high else low


def shown_threshold(threshold: float, below: float, above: float) -> float:
    """A shorter number, very near the threshold, that divides the training rows as it does."""
    margin = _SHOWN_TOLERANCE * abs(threshold)
    if not (below <= threshold < above and 0 < margin < np.inf) or threshold.is_integer():
        return threshold
    return roundest(max(below, threshold - margin), min(above, threshold + margin), threshold)
