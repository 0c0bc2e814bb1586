"""Signs in a feed's columns that it is damaged, against the current model's training rows."""

from collections.abc import Mapping
from typing import NamedTuple

from .._algorithm.jit import Array
from .._measuring.columns import ColumnState
from .._model.drift import Distribution, shares_beyond, vanished_share
from .._model.fitted import Fitted
from .._schema.columns import NUMBER, Column, is_whole_type
from .measurements import Measurements

_NEARLY_ALL = 0.95
_LEAST_VARIED = 0.1  # A column that varied less may well not vary for a month.
_VANISHED, _VANISHED_WITH_ROWS = 0.5, 0.25  # The less is enough if the feed has shrunk by as much.
# A code for gaps holds such a share of the rows, so many of training's ranges away from them.
_CODED, _RANGES_AWAY = 0.2, 3
_ENOUGH_ROWS = 50  # For a share to mean something.


class _Compared(NamedTuple):
    column: Column
    before: Distribution
    found: Array  # The feed's rows, in the bins of `before`.
    now: Distribution | None  # The candidate's own, if it has that feature.


class ColumnSigns:
    """Each is in words, with both figures."""

    def __init__(self, found: Measurements, current: Fitted, candidate: Fitted) -> None:
        self._tested = {state.column.name: state for state in found.tested}
        own = _profile_by_name(candidate)
        self._whole = {each.name for each in candidate.schema.features if is_whole_type(each.type)}
        columns = zip(
            current.schema.features, current.profile or (), found.histograms, strict=False
        )
        self._columns = {each[0].name: _Compared(*each, own.get(each[0].name)) for each in columns}

    def lost(self, limits: Mapping[str, float], of_all: bool) -> dict[str, str]:
        """The tested columns, or all, that are empty, unseen or constant, unless a gate decides."""
        states, lost = dict(self._tested), {}
        for name, (column, _, found, _) in self._columns.items():
            if of_all and name not in states:
                states[name] = ColumnState(column, found[-1] / found.sum(), 0.0, None)
        for name, state in states.items():
            loss = state.loss("max_missing" not in limits, "max_unseen" not in limits)
            if loss is None and "max_psi" not in limits:
                loss = self._as_constant(name)
            if loss:
                lost[name] = loss
        return lost

    def rescaled(self) -> dict[str, str]:
        """The tested numbers that are training's, times a large factor."""
        units = {name: state.other_unit() for name, state in self._tested.items()}
        return {name: text for name, text in units.items() if text}

    def moved(self, recent: Fitted | None) -> dict[str, str]:
        """The numbers whose values lie where few of training's did, but for those that count on.

        One whose median was usual in a `recent` feed has moved there step by step, as seasons do.
        """
        moved, recently = {}, _profile_by_name(recent) if recent else {}
        for name, (column, before, found, now) in self._columns.items():
            is_measured = now and now.edges and found[:-1].sum() >= _ENOUGH_ROWS
            if not (
                now
                and is_measured
                and column.kind == NUMBER
                and before.varied_share
                and now.varied_share
            ):
                continue
            if name in recently and recently[name].is_usual(now.median):
                continue
            below, above, above_all = shares_beyond(before, found)
            counts_on = name in self._whole and above_all >= _NEARLY_ALL
            if (
                sum(before.counts) >= _ENOUGH_ROWS
                and max(below, above) >= _NEARLY_ALL
                and not counts_on
            ):
                moved[name] = (
                    f"{name!r} seems to be in another unit: its median is about {now.median:,.4g}, "
                    f"where training had {before.median:,.4g}"
                )
        return moved

    def with_codes(self) -> dict[str, str]:
        """The tested numbers in which one far value has replaced many, as -999 does for gaps."""
        coded = {}
        for name, (column, before, found, now) in self._columns.items():
            if not (name in self._tested and column.kind == NUMBER and before.varied_share and now):
                continue
            low, high = before.edges[0], before.edges[-1]
            reach, rows = _RANGES_AWAY * (high - low), max(sum(now.counts), _ENOUGH_ROWS)
            has_usual_values = found[1:-3].sum() >= _CODED * found.sum()
            for edge, count in zip(now.edges, now.counts, strict=False):
                is_far = not low - reach <= edge <= high + reach
                if has_usual_values and is_far and count >= _CODED * rows:
                    coded[name] = (
                        f"{name!r} is about {edge:,.3g} in {count / rows:.0%} of the rows, "
                        f"where training had {low:,.3g} to {high:,.3g}"
                    )
        return coded

    def vanished(self, growth: float) -> str | None:
        """The largest part of the rows that has gone. `growth` is the factor in their number."""
        shares = {}
        for name, (column, before, found, _) in self._columns.items():
            share = vanished_share(column, before, found)
            explains_loss = share >= _VANISHED_WITH_ROWS and abs(1 - growth - share) < share / 4
            if explains_loss or (column.is_categorical and share >= _VANISHED):
                shares[name] = share
        if not shares:
            return None
        name = max(
            shares, key=lambda name: (self._columns[name].column.is_categorical, shares[name])
        )
        return f"values of {name!r} that held {shares[name]:.0%} of training's rows have vanished"

    def _as_constant(self, name: str) -> str | None:
        if name not in self._columns:
            return None
        _, before, _, now = self._columns[name]
        has_one_value = now and not now.varied_share and sum(now.counts) >= _ENOUGH_ROWS
        if has_one_value and before.varied_share >= _LEAST_VARIED:
            return (
                f"{name!r} has only one value, where "
                f"{before.varied_share:.0%} of training's rows differed"
            )
        return None


def _profile_by_name(fitted: Fitted) -> dict[str, Distribution]:
    names = (column.name for column in fitted.schema.features)
    return dict(zip(names, fitted.profile or (), strict=False))
