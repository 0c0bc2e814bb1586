"""A colour for each class, and a scale of colours for rates."""

import colorsys
from collections.abc import Iterable

import numpy as np

# Seven of Okabe and Ito's colours, which people with colour blindness can tell apart, and five
# that differ from those in lightness as well as in hue.
_FIRST = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#b8f0c0", "#5c3a12", "#ffd3dc"),
)
DISTINCT_COLOURS = len(_FIRST)
OTHER_CLASSES = "#d9d9d9"
_SCALE = ("#fff8ec", "#fdd49e", "#fc8d59", "#d7301f", "#8c0d12")


def colour(label: int) -> str:
    if label < len(_FIRST):
        return _FIRST[label]
    channels = colorsys.hls_to_rgb(label * 0.618034 % 1, 0.4 + 0.1 * (label % 3), 0.6)
    return _hex(255 * np.array(channels))


def scale_colour(position: float) -> str:
    """From light to dark as the position goes from 0 to 1, so that it also reads in grey."""
    stops, channels = np.linspace(0, 1, len(_SCALE)), np.array(list(map(_channels, _SCALE))).T
    return _hex([np.interp(position, stops, channel) for channel in channels])


def is_dark(fill: str) -> bool:
    return bool(np.dot(_channels(fill), [0.299, 0.587, 0.114]) < 140)


def _channels(fill: str) -> list[int]:
    return list(bytes.fromhex(fill[1:]))


def _hex(channels: Iterable[float]) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
