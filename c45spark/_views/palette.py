"""A colour for each class."""

import colorsys

# Okabe and Ito's set, which people with colour blindness can tell apart.
_FIRST = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999")


def colour(label: int) -> str:
    if label < len(_FIRST):
        return _FIRST[label]
    channels = colorsys.hls_to_rgb(label * 0.618034 % 1, 0.4 + 0.1 * (label % 3), 0.6)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
