"""Small charts as SVG, for a report."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from .._algorithm.jit import Array
from .html import class_key, note
from .palette import colour

_SIDE, _LEFT, _TOP = 210, 58, 28  # Of a chart's square.


class Axis(NamedTuple):
    title: str
    low: float = 0.0
    high: float = 1.0
    is_share: bool = True

    def place(self, value: float) -> float:
        """How far along the chart's side the value lies."""
        return (value - self.low) / (self.high - self.low or 1) * _SIDE

    def ticks(self) -> list[tuple[float, str]]:
        values = self.low, (self.low + self.high) / 2, self.high
        return [(self.place(value), self._text(value)) for value in values]

    def _text(self, value: float) -> str:
        if self.is_share:
            return f"{100 * value:.3g}%"
        decimals = 2 - math.floor(math.log10(self.high - self.low or 1))
        if abs(decimals) > 6 or abs(value) >= 1e7:
            return f"{value:.3g}"
        return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"


class Chart:
    def __init__(self, title: str, across: Axis, up: Axis) -> None:
        self._title, self._across, self._up = title, across, up
        self._marks: list[str] = []
        self._names: list[str] = []

    def guide(self, start: tuple[float, float], end: tuple[float, float]) -> Self:
        """A dashed line to compare with."""
        (x, y), (end_x, end_y) = self._placed([start, end])
        path = f"M{x:.1f} {y:.1f}L{end_x:.1f} {end_y:.1f}"
        self._marks.append(f'<path d="{path}" stroke="#777" stroke-dasharray="4"/>')
        return self

    def line(self, points: Iterable[Sequence[float]], name: str | None = None) -> Self:
        """Each line that has a name gets a colour of its own."""
        placed = " ".join(f"{x:.1f},{y:.1f}" for x, y in self._placed(points))
        ink = colour(len(self._names))
        self._marks.append(
            f'<polyline points="{placed}" fill="none" stroke="{ink}" stroke-width="2"/>'
        )
        if name is not None:
            self._names.append(name)
        return self

    def dots(self, points: Iterable[Sequence[float]]) -> Self:
        for x, y in self._placed(points):
            self._marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour(0)}"/>')
        return self

    def bars(self, edges: Array, heights: Array) -> Self:
        for (start, end), height in zip(pairwise(edges), heights, strict=True):
            (x, y), (end_x, bottom) = self._placed([(start, height), (end, 0)])
            size = f'width="{max(end_x - x - 1, 1):.1f}" height="{bottom - y:.1f}"'
            self._marks.append(f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour(0)}"/>')
        return self

    def figure(self, meaning: str) -> str:
        """The chart, above a line that says how to read it."""
        bottom, middle, square = _TOP + _SIDE, _SIDE / 2, f'width="{_SIDE}" height="{_SIDE}"'
        parts = [
            f'<text x="{_LEFT}" y="16" font-weight="bold" font-size="14">{self._title}</text>',
            f'<rect x="{_LEFT}" y="{_TOP}" {square} fill="none" stroke="#999"/>',
            *self._marks,
            _label(_LEFT + middle, bottom + 32, self._across.title),
            f'<g transform="rotate(-90)">{_label(-_TOP - middle, 11, self._up.title)}</g>',
            *(_label(_LEFT + place, bottom + 15, text) for place, text in self._across.ticks()),
            *(
                _label(_LEFT - 4, bottom - place + 4, text, "end")
                for place, text in self._up.ticks()
            ),
        ]
        size = f'width="{_LEFT + _SIDE + 28}" height="{bottom + 38}"'
        svg = f'<svg {size} font-size="11" role="img">{"".join(parts)}</svg>'
        keys = " ".join(class_key(number, name) for number, name in enumerate(self._names))
        return f"<figure>{svg}<figcaption>{keys}{note(meaning)}</figcaption></figure>"

    def _placed(self, points: Iterable[Sequence[float]]) -> list[tuple[float, float]]:
        return [
            (_LEFT + self._across.place(x), _TOP + _SIDE - self._up.place(y)) for x, y in points
        ]


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'
