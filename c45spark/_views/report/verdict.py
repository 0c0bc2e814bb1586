"""A report's opening: how the model compares with the base rate, and what to worry about."""

import math
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ..._errors import first_few
from ..._model.drift import STRONG_PSI
from ..._model.evidence import Evidence
from ..._model.fitted import Fitted
from ..._schema.columns import plain
from ..._targets.class_metrics import ClassificationSummary
from ..._targets.effect_metrics import UpliftSummary
from ..._targets.number_metrics import RegressionSummary
from ..._targets.ranges import Ranges
from ..._targets.rate_metrics import RateSummary
from ..._targets.sums import metric_of
from ..._words import counted, percent
from ..html import figure_text
from .groups import group_text
from .segments import MOST_SEGMENTS

_BEYOND_CHANCE = 2.0  # In standard errors, for the one comparison that the verdict makes.
_CLEAR = 3.0  # The same for a worry, of which many are looked for.
_NOTABLE = 0.1  # A smaller share of the rows, or of a figure, is no worry however clear it is.
_FEW_ROWS, _NEARLY_PERFECT, _MANY_UNSEEN = 30, 0.995, 0.05
_EVEN_ENOUGH = 0.8  # The usual ratio in checks of adverse impact.
_MOST_NAMED = 5


def verdict_html(fitted: Fitted, evidence: Evidence) -> str:
    lead = evidence.leads.get(fitted.target.ranking_metric, 0.0)
    rival = "treating people at random" if fitted.target.compared_arms else "the base rate"
    headline = f"On these rows, the model is not clearly better than {rival}."
    if abs(lead) >= _BEYOND_CHANCE:
        better = "better" if lead > 0 else "worse"
        headline = f"On these rows, the model is clearly {better} than {rival}."
    comparison = " ".join(_COMPARISONS[type(evidence.summary)](fitted, evidence.summary))
    worries = [text for find in _WORRIES for text in find(fitted, evidence)]
    listed = "".join(f"<li>{escape(text)}</li>" for text in worries)
    listed = f"<p><b>What to worry about</b></p><ul>{listed}</ul>"
    if not worries:
        listed = (
            "<p>The checks of the rows, the estimates and drift found nothing to worry about. They "
            "cannot tell whether the features are known when the model is used.</p>"
        )
    return f'<div class="verdict"><p><b>{headline}</b> {escape(comparison)}</p>{listed}</div>'


def _of_classes(fitted: Fitted, summary: ClassificationSummary) -> Iterator[str]:
    shares = summary.perClass["support"] / summary.perClass["support"].sum()
    if summary.positiveClass is not None and not summary.gains.empty:
        name = f"{fitted.names.of_label} = {_class_text(fitted, summary.positiveClass)}"
        rate = shares.to_dict()[summary.positiveClass]
        lift = summary.gains.iloc[:, 0].loc[0.1] / 0.1
        yield (
            f"{percent(rate)} of the rows have {name}. In the tenth that the model ranks highest, "
            f"{percent(min(lift * rate, 1))} do, which is {lift:.1f} times as many."
        )
    yield (
        f"It predicts the right class for {percent(summary.accuracy)} of the rows, where always "
        f"naming {_class_text(fitted, shares.idxmax())} would for {percent(shares.max())}."
    )


def _of_number(_: Fitted, summary: RegressionSummary) -> Iterator[str]:
    yield f"Its typical error is {figure_text(summary.rmse)}."
    if summary.r2 < 1:
        of_mean = figure_text(summary.rmse / math.sqrt(1 - summary.r2))
        yield f"Always giving these rows' mean would err by {of_mean}."


def _of_rate(_: Fitted, summary: RateSummary) -> Iterator[str]:
    yield (
        f"It expected {figure_text(summary.expected)} events, and {figure_text(summary.events)} "
        f"happened: {figure_text(summary.events / summary.exposure)} for each unit of exposure."
    )
    if summary.d2 > 0:
        yield f"It explains {percent(summary.d2)} of the deviance around that one rate."


def _of_effect(fitted: Fitted, summary: UpliftSummary) -> Iterator[str]:
    if not np.isnan(summary.averageEffect):
        yield f"The average effect on {fitted.names.of_label} is {summary.averageEffect:+.3g}."
        yield "The model's worth is in telling for whom it is greater or smaller than that."


def _class_text(fitted: Fitted, value: Any) -> str:
    return plain(fitted.schema.label.shown(value))


def _about_the_rows(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    origin, rows, drift = fitted.origin, evidence.summary.rows, evidence.drift
    # Other rows of the same kind would have an index of about 20 / rows.
    is_alike = origin.rows == rows and drift is not None and drift["psi"].max() < 1 / rows
    if is_alike or (origin.source and origin.source == evidence.source):
        yield "The model seems to have been trained on these rows, which flatters it. Use others."
    if rows < _FEW_ROWS:
        yield f"The table has only {counted(rows, 'row')}, so every figure may be far off."
    ranking = metric_of(evidence.summary, fitted.target.ranking_metric)
    if fitted.target.strength(ranking) >= _NEARLY_PERFECT and fitted.used_features:
        name = fitted.names.of_feature(int(fitted.importances.argmax()))
        yield f"It is nearly perfect. Check that no feature gives the label away, such as {name}."


def _about_classes(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    summary = evidence.summary
    if not isinstance(summary, ClassificationSummary):
        return
    support, matrix = summary.perClass["support"], summary.confusionMatrix
    if unseen := support.iloc[matrix.shape[1] :].sum() / support.sum():
        yield f"{percent(unseen)} of the rows have a label that training did not have."
    if evidence.leads["logLoss"] <= -_CLEAR:
        yield "Its probabilities are worse than giving every row the base rate. Calibrate it."
    if summary.positiveClass is None:
        return
    name = _class_text(fitted, summary.positiveClass)
    rate = support.to_dict()[summary.positiveClass] / support.sum()
    estimate = np.average(summary.reliability["predicted"], weights=summary.reliability["rows"])
    if rate * summary.rows < _FEW_ROWS <= summary.rows:
        yield f"Only {rate * summary.rows:,.0f} rows are {name}, so its figures may be far off."
    if _is_off(rate, float(estimate), summary.rows):
        yield (
            f"It gives {name} a mean probability of {percent(float(estimate))}, but "
            f"{percent(rate)} of the rows are. Calibrate or refit it."
        )
    if not matrix.sum().to_dict()[summary.positiveClass]:
        yield f"It predicts {name} for no row. To flag rows, choose a threshold from the cutoffs."


def _is_off(rate: float, estimate: float, rows: float) -> bool:
    """Whether a class's share is clearly, and notably, not its mean probability."""
    variance = max(estimate * (1 - estimate), rate * (1 - rate))
    gap = abs(rate - estimate)
    return gap > _CLEAR * math.sqrt(variance / rows) and gap > _NOTABLE * min(rate, 1 - rate)


def _about_ranges(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    target, coverage = fitted.target, metric_of(evidence.summary, "coverage")
    if isinstance(target, Ranges):
        stated = target.quantiles[-1] - target.quantiles[0]
        if coverage < stated and _is_off(coverage, stated, evidence.summary.rows):
            yield f"Its ranges hold {percent(coverage)} of the labels, and not {percent(stated)}."


def _about_segments(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    segments = evidence.segments
    if segments is None:
        return
    found = segments["effect" if "effect" in segments else "rate"]
    gaps = segments["estimate"] - found
    margins = (segments["high"] - found).where(gaps > 0, found - segments["low"])
    is_off = gaps.abs() > np.maximum(_CLEAR / _BEYOND_CHANCE * margins, _NOTABLE * found.abs())
    is_thin = segments["share"] * evidence.summary.rows < _FEW_ROWS
    if (share := segments["share"][is_off].sum()) >= _NOTABLE / 2:
        yield (
            f"The estimate is clearly off for {percent(share)} of the rows, in "
            f"{_segments_text(segments[is_off])}."
        )
    if is_thin.mean() >= _NOTABLE:
        yield (
            f"Fewer than {_FEW_ROWS} rows reach {_segments_text(segments[is_thin])}, so these rows "
            "say little about them."
        )
    if fitted.kept:
        kept = segments[segments["id"].isin(fitted.kept.leaves)]
        yield f"The last edit had too few rows to renew the estimate of {_segments_text(kept)}."
    if len(segments) > MOST_SEGMENTS:
        yield (
            f"It has too many rules to review: this page lists the {MOST_SEGMENTS:,} largest of "
            f"{len(segments):,}, and rules() gives all. A compact tree can be read whole."
        )


def _segments_text(segments: pd.DataFrame) -> str:
    ids = segments.sort_values("share", ascending=False, kind="stable")["id"].tolist()
    listed = ", ".join(f"#{each}" for each in ids[:_MOST_NAMED])
    such_as = "such as " if len(ids) > _MOST_NAMED else ""
    return f"{counted(len(ids), 'segment')} ({such_as}{listed})"


def _about_drift(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    if evidence.drift is None:
        return
    tested = [fitted.schema.features[feature].name for feature in fitted.used_features]
    drift = evidence.drift[evidence.drift["feature"].isin(tested)].set_index("feature")
    for is_found, what in (
        (drift["psi"] >= STRONG_PSI, "have drifted far from those of training"),
        (drift["unseen"] >= _MANY_UNSEEN, "are often ones that training did not have"),
    ):
        if names := list(map(fitted.names.of_column, drift.index[is_found])):
            yield f"The values of {first_few(names, _MOST_NAMED)} {what}."


def _about_groups(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    if evidence.groups is None:
        return
    target, name = fitted.target, fitted.names.of_column(str(evidence.groups.index.name))
    overall = target.strength(metric_of(evidence.summary, target.ranking_metric))
    weak, off = [], []
    for value, own in zip(evidence.groups.index, evidence.groups.to_dict("records"), strict=True):
        # A correlation's standard error is about this, or more for a rare class.
        rate = own.get("rate", 0.5)
        error = 1 / math.sqrt(own["rows"] * 4 * rate * (1 - rate)) if 0 < rate < 1 else math.inf
        if target.strength(own[target.ranking_metric]) < overall - max(_CLEAR * error, overall / 4):
            weak.append(group_text(value))
        if "rate" in own and _is_off(rate, own["estimate"], own["rows"]):
            off.append(group_text(value))
    if weak:
        yield f"It tells rows apart much less well where {name} is {first_few(weak, _MOST_NAMED)}."
    if off:
        yield f"Its probabilities are clearly off where {name} is {first_few(off, _MOST_NAMED)}."


def _about_flagged_groups(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    groups = evidence.groups
    if groups is None or "flagged" not in groups:
        return
    groups = groups[groups["rows"] >= _FEW_ROWS].sort_values("flagged")
    if len(groups) < 2:
        return
    ends, name = groups.iloc[[0, -1]], fitted.names.of_column(str(groups.index.name))
    (least, most), (one, other) = ends["flagged"], map(group_text, ends.index)
    error = math.sqrt((ends["flagged"] * (1 - ends["flagged"]) / ends["rows"]).sum())
    if least < _EVEN_ENOUGH * most and most - least > _CLEAR * error:
        yield (
            f"It flags {percent(most)} of the rows where {name} is {other!r}, but {percent(least)} "
            f"where it is {one!r}. Check that their true rates, and your rules, allow that."
        )


_COMPARISONS: dict[type, Callable[[Fitted, Any], Iterator[str]]] = {
    ClassificationSummary: _of_classes,
    RegressionSummary: _of_number,
    RateSummary: _of_rate,
    UpliftSummary: _of_effect,
}
_WORRIES = (
    *(_about_the_rows, _about_classes, _about_ranges),
    *(_about_drift, _about_groups, _about_flagged_groups, _about_segments),
)
