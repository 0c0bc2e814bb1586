"""Signs of a damaged feed. Each compares it with the store's *record*: the current version's own.

Two models that are judged on a broken feed cannot show that it is broken, since the one that
learned from it wins. Healthy months differ a lot, so each sign is far beyond what seasons do.
"""

import math
from collections.abc import Iterator

import numpy as np

from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._targets.target import LabelMean
from .._words import percent
from .candidate import CandidateModel, Version
from .column_signs import ColumnSigns
from .gates import Figures
from .measurements import Measurements
from .safeguards import CLEAR, is_working

_MEAN_FACTOR, _SPREAD_FACTOR, _MEAN_ERRORS = 2.0, 5.0, 4.0
_LEAST_CLASS_SHARE = 0.05  # Among many classes, rarer ones come and go.
# Of the record's skill: what a candidate must keep, and how far below chance a model may fall.
_LEAST_SKILL, _MOST_REVERSED, _LEAST_REVERSED = 0.5, 0.5, 0.1
_MOST_ERROR, _LEAST_FALL = 3.0, 0.15  # A factor in the error, and a fall in strength that matters.
# Of the record's error: what a candidate must keep. Other params may earn more.
_LEAST_ERROR, _LEAST_ERROR_WITH_OTHER_PARAMS = 0.5, 0.15
_PARTIAL_FEED, _MORE_COPIES = 1 / 3, 1.25
_SET_BY_A_RUN = {"excludeCols", "labelCol", "scratchDir"}


class FeedSigns:
    def __init__(
        self,
        found: Measurements,
        candidate: CandidateModel,
        current: Version,
        recent: Fitted | None,
    ) -> None:
        """`recent` is of a later feed that was sound, though its model was not promoted."""
        self._recent = recent
        assert candidate.model
        self._found, self._candidate, self._current = found, candidate, current
        self._model, self._limits = candidate.model, candidate.gates.limits
        self._record: Figures = current.report["metrics"]["candidate"] or {}
        self._metric, self._is_working = found.target.ranking_metric, is_working(current.report)
        self.columns = ColumnSigns(found, current.model._fitted, candidate.model._fitted)

    def all(self) -> list[str]:
        """In words, each with both figures. Causes come before their effects."""
        # Rows that have lost a column look more alike, so copies are no cause then.
        causes = [*self._lost_rows(), *self._broken_columns()] or self._copies()
        return [
            *causes,
            *self._future_times(),
            *self._label(),
            *self._current_score(),
            *self._lost_signal(),
            *self._leak(),
        ]

    def _copies(self) -> Iterator[str]:
        recorded, summary = self._current.report["feed"], self._candidate.summary
        if not recorded:
            return
        # In a table of few different rows, more rows also mean more copies of each.
        before, growth = recorded["copies"], max(summary.checksum.rows / recorded["rows"], 1)
        explained = before * growth - (growth - 1) / before
        if summary.copies > _MORE_COPIES * explained or summary.loads > recorded["loads"]:
            yield f"each row comes {summary.copies:.1f} times, where the record has {before:.1f}"

    def _future_times(self) -> Iterator[str]:
        """No later feed would reach such a hold-out."""
        own, earlier = self._candidate.holdout, self._current.holdout
        if own and own.lies_ahead and earlier and earlier.period and not earlier.lies_ahead:
            what = f"{own.columns[0]!r} is in the future: the hold-out's start"
            yield _against(what, own.start_text, earlier.start_text)

    def _lost_rows(self) -> Iterator[str]:
        now, before = self._candidate.rows, self._current.report["rows"]
        rows = f"it has {now:,} rows, where the record has {before:,}"
        if "max_psi" not in self._limits and (vanished := self.columns.vanished(now / before)):
            yield f"{vanished}: {rows}"
        elif now < _PARTIAL_FEED * before and "min_rows" not in self._limits and self._is_working:
            yield f"the feed may be partial: {rows}"

    def _broken_columns(self) -> Iterator[str]:
        # A model that does not work cannot tell which columns matter.
        signs = self.columns.lost(self._limits, of_all=not self._is_working)
        if "max_psi" not in self._limits:
            # What had moved for the current version too, such as a running total, always does.
            moved, usual = self.columns.moved(self._recent), self._current.report["moved"]
            unusual = {name: text for name, text in moved.items() if name not in usual}
            signs = unusual | self.columns.rescaled() | self.columns.with_codes() | signs
        yield from signs.values()

    def _label(self) -> list[str]:
        is_like_recent = self._recent and not list(self._label_against(self._recent))
        return [] if is_like_recent else list(self._label_against(self._current.model._fitted))

    def _label_against(self, old: Fitted) -> Iterator[str]:
        new = self._model._fitted
        before, now, absent = old.label_means, new.label_means, LabelMean(0.0, 0.0)
        is_amount, names = _is_amount(old) and _is_amount(new), before | now
        figure = percent if new.target.decision else "{:,.4g}".format
        for name in sorted(names, key=lambda name: before.get(name, absent).mean):
            one, other = before.get(name, absent), now.get(name, absent)
            low, high = sorted([one.mean, other.mean])
            narrow, wide = sorted([one.spread, other.spread])
            error = math.sqrt(
                one.spread**2 / old.observed_total + other.spread**2 / new.observed_total
            )
            is_far = high > _MEAN_FACTOR * low if is_amount else high - low > wide
            is_far = low < 0 < high if one.is_signed else is_far
            errors = CLEAR if one.is_signed else _MEAN_ERRORS
            is_minor = new.target.decision and len(names) > 2 and high < _LEAST_CLASS_SHARE
            if is_far and high - low > errors * error and not is_minor:
                yield _against(f"{name} in the label", figure(other.mean), figure(one.mean))
                return
            if not is_amount and wide > _SPREAD_FACTOR * narrow:
                yield _against("the label's spread", figure(other.spread), figure(one.spread))

    def _current_score(self) -> Iterator[str]:
        """A model that has faded nears chance. One far beyond it reads the feed backwards."""
        now, before = self._skill(self._found.current), self._skill(self._record)
        if now is None or before is None or not self._is_working:
            return
        if now < -max(_MOST_REVERSED * before, _LEAST_REVERSED, self._margin(now)):
            assert self._found.current
            figures = self._figures(self._found.current)
            yield f"the current model is now far worse than chance: {figures}"

    def _lost_signal(self) -> Iterator[str]:
        """Where only one of the two models does badly, that model is at fault and not the feed."""
        found, target = self._found, self._found.target
        values = [each[self._metric] for each in (found.candidate, found.current) if each]
        recorded, has_own_bound = (
            self._record.get(self._metric),
            self._candidate.gates.has_bound_on(self._metric),
        )
        if (
            not found.candidate
            or None in (*values, recorded)
            or has_own_bound
            or not self._is_working
        ):
            return
        gain = found.gains.over_rival.get(self._metric)
        if gain and gain.in_errors < -CLEAR and not self._candidate.gates.has_gate_on(self._metric):
            return
        now, before = target.skill(max(values)), target.skill(self._record[self._metric])
        fall = target.strength(self._record[self._metric]) - target.strength(max(values))
        is_far = now < _LEAST_SKILL * before or 1 - now > _MOST_ERROR * (1 - before)
        if is_far and fall >= _LEAST_FALL and now < before - self._margin(now):
            yield f"it learned far less than the record: {self._figures(found.candidate)}"

    def _leak(self) -> Iterator[str]:
        found, before = self._found, self._skill(self._record)
        if before is None or found.candidate is None:
            return
        least = _LEAST_ERROR
        if not self._has_same_params():
            least = _LEAST_ERROR_WITH_OTHER_PARAMS if self._is_working else 0.0
        for what, figures, is_clear in (
            ("it is", found.candidate, self._beats_sound_model(before)),
            ("the new columns alone are", found.by_new_columns, False),
        ):
            skill = self._skill(figures)
            if (
                figures
                and skill
                and 1 - skill < least * (1 - before)
                and (is_clear or skill > before + self._margin(skill))
            ):
                yield f"{what} so good that the label may leak: {self._figures(figures)}"

    def _beats_sound_model(self, recorded_skill: float) -> bool:
        """Whether it clearly beats a model that has not faded. That shows near perfection too."""
        skill, gain = (
            self._skill(self._found.current),
            self._found.gains.over_rival.get(self._metric),
        )
        if skill is None or gain is None:
            return False
        return 1 - skill < _MOST_ERROR * (1 - recorded_skill) and gain.in_errors > CLEAR

    def _has_same_params(self) -> bool:
        own, other = self._model._values(), self._current.model._values()
        return all(own.get(name) == other.get(name) for name in own.keys() - _SET_BY_A_RUN)

    def _skill(self, figures: Figures | None) -> float | None:
        value = (figures or {}).get(self._metric)
        return None if value is None else self._found.target.skill(value)

    def _margin(self, skill: float) -> float:
        """By how much that skill must differ from the record's to be clear."""
        target, before = self._found.target, self._skill(self._record) or 0.0
        error = self._found.gains.over_base_rate[self._metric].error * (
            target.skill(1) - target.skill(0)
        )
        lead = self._current.report["leadOverBaseRate"]
        of_record = abs(before) / lead if lead >= 1 else error
        # Those errors are of a lead over chance. That of a figure shrinks as it nears perfection.
        room = 1 - np.clip([skill, before], 0, 1) ** 2
        return CLEAR * math.sqrt(np.square([error, of_record]) @ room)

    def _figures(self, figures: Figures) -> str:
        name = self._metric
        return _against(name, f"{figures[name]:.3f}", f"{self._record[name]:.3f}")


def _against(what: str, now: str, recorded: str) -> str:
    return f"{what} is {now}, where the record has {recorded}"


def _is_amount(fitted: Fitted) -> bool:
    """An ensemble's label has classes, whose shares are amounts."""
    return not isinstance(fitted, FittedLeaves) or fitted.target.is_amount(fitted.estimates)
