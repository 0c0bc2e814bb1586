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
from ..._model.fitted_leaves import FittedLeaves
from ..._schema.columns import DATE, LOCAL_TIMESTAMP, TIMESTAMP, plain
from ..._targets.class_metrics import ClassificationSummary
from ..._targets.effect_metrics import UpliftSummary
from ..._targets.number_metrics import RegressionSummary
from ..._targets.ranges import Ranges
from ..._targets.rate_metrics import RateSummary
from ..._targets.sums import metric_of
from ..._words import counted, percent
from ..html import figure_text, note
from .groups import group_text
from .segments import MOST_SEGMENTS

_BEYOND_CHANCE = 2.0  # In standard errors, for the one comparison that the verdict makes.
_CLEAR = 3.0  # The same for a worry, of which many are looked for.
_NOTABLE = 0.1  # A smaller share of the rows, or of a figure, is no worry however clear it is.
_FEW_ROWS, _NEARLY_PERFECT, _MANY_UNSEEN = 30, 0.995, 0.05
_EVEN_ENOUGH = 0.8  # The usual ratio in checks of adverse impact.
_MOST_NAMED = 5
_NO_WORRIES = (
    "<p>The checks of its estimates, its segments and drift found nothing to worry about.</p>"
)
_UNCHECKED = (
    "Check yourself that none of these rows served to train or calibrate it, and that each feature "
    "is known at the time when the model is used."
)


def verdict_html(fitted: Fitted, evidence: Evidence) -> str:
    lead = evidence.leads.get(fitted.target.ranking_metric, 0.0)
    verb = "ranks them" if fitted.target.decision else "does"
    how = "clearly better" if lead > 0 else "clearly worse"
    if abs(lead) < _BEYOND_CHANCE:
        verb, how = "is", "not clearly better"
    rival = "treating people at random" if fitted.target.compared_arms else "the base rate"
    headline = f"On these rows, the model {verb} {how} than {rival}."
    comparison = " ".join(_COMPARISONS[type(evidence.summary)](fitted, evidence.summary))
    worries = "".join(
        f"<li>{escape(text)}</li>" for find in _WORRIES for text in find(fitted, evidence)
    )
    parts = [
        f"<p><b>{headline}</b> {escape(comparison)}</p>",
        f"<p><b>What to worry about</b></p><ul>{worries}</ul>" if worries else _NO_WORRIES,
        note(_UNCHECKED),
    ]
    return f'<div class="verdict">{"".join(parts)}</div>'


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
    classes = shares.index.tolist()
    if fitted.costs is None:
        commonest = _class_text(fitted, classes[shares.argmax()])
        yield (
            f"It predicts the right class for {percent(summary.accuracy)} of the rows, where "
            f"always naming {commonest} would for {percent(shares.max())}."
        )
        return
    known = len(fitted.costs)
    costs = shares.to_numpy()[:known] @ fitted.costs + shares.iloc[known:].sum()
    yield (
        f"Its mean cost for a row is {figure_text(summary.cost)}, where always naming "
        f"{_class_text(fitted, classes[costs.argmin()])} would cost {figure_text(costs.min())}."
    )


def _of_number(_: Fitted, summary: RegressionSummary) -> Iterator[str]:
    yield f"Its typical error is {figure_text(summary.rmse)}."
    if summary.r2 < 1:
        of_mean = figure_text(summary.rmse / math.sqrt(1 - summary.r2))
        yield f"Always giving the base rate, which is these rows' mean, would err by {of_mean}."


def _of_rate(_: Fitted, summary: RateSummary) -> Iterator[str]:
    yield (
        f"It expected {figure_text(summary.expected)} events, and {figure_text(summary.events)} "
        f"happened: {figure_text(summary.events / summary.exposure)} for each unit of exposure."
    )
    if summary.d2 > 0:
        yield f"It explains {percent(summary.d2)} of the deviance around that one rate."


def _of_effect(fitted: FittedLeaves, summary: UpliftSummary) -> Iterator[str]:
    if not np.isnan(summary.averageEffect):
        effect = fitted.target.rate_text(summary.averageEffect, fitted.outcomes.decimals)
        yield f"The average effect of {fitted.target.subject(fitted.names.of_label)} is {effect}."


def _class_text(fitted: Fitted, value: Any) -> str:
    return plain(fitted.schema.label.shown(value))


def _about_the_rows(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    origin, rows, drift = fitted.origin, evidence.summary.rows, evidence.drift
    # Other rows of the same kind would have an index of at least about 1 / rows.
    is_alike = origin.rows == rows and drift is not None and drift["psi"].max() < 0.001 / rows
    if is_alike or (origin.source and origin.source == evidence.source):
        yield "The model seems to have been trained on these rows, which flatters it. Use others."
    if rows < _FEW_ROWS:
        yield f"The table has only {counted(rows, 'row')}, so every figure may be far off."
    ranking = metric_of(evidence.summary, fitted.target.ranking_metric)
    if fitted.target.strength(ranking) >= _NEARLY_PERFECT and fitted.used_features:
        name = fitted.names.of_feature(int(fitted.importances.argmax()))
        yield f"It is nearly perfect. Check that no feature gives the label away, such as {name}."


def _about_the_tests(fitted: Fitted, _: Evidence) -> Iterator[str]:
    if not fitted.used_features:
        yield "It tests nothing, and gives every row the same answer."
    for feature in fitted.used_features:
        if fitted.schema.features[feature].kind in (DATE, TIMESTAMP, LOCAL_TIMESTAMP):
            name = fitted.names.of_feature(feature)
            yield f"It tests the time {name!r}, on which all later rows fall on one side."


def _about_classes(fitted: Fitted, evidence: Evidence) -> Iterator[str]:
    summary = evidence.summary
    if not isinstance(summary, ClassificationSummary):
        return
    support, matrix = summary.perClass["support"], summary.confusionMatrix
    if unseen := support.iloc[matrix.shape[1] :].sum() / support.sum():
        yield f"{percent(unseen)} of the rows have a label that training did not have."
    if evidence.leads["logLoss"] <= -_CLEAR:
        yield "Its probabilities are worse than giving every row the base rate. Calibrate it."
    predicted = matrix.sum().to_dict()
    if summary.positiveClass is None:
        never = [value for value, rows in predicted.items() if not rows]
        if (share := support[support.index.isin(never)].sum() / support.sum()) >= _NOTABLE / 2:
            names = first_few([_class_text(fitted, value) for value in never], _MOST_NAMED)
            yield f"It never predicts {names}, which {percent(share)} of the rows are."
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
    if not predicted[summary.positiveClass] and len(summary.cutoffs) > 1:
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
    pooled = np.average(ends["flagged"], weights=ends["rows"])
    error = math.sqrt(pooled * (1 - pooled) * (1 / ends["rows"]).sum())
    needed = _BEYOND_CHANCE if len(groups) == 2 else _CLEAR
    if least < _EVEN_ENOUGH * most and most - least > needed * error:
        yield (
            f"It flags {percent(most)} of the rows where {name} is {other!r}, but {percent(least)} "
            f"where it is {one!r}. Check that their true rates, and your rules, allow that."
        )


_COMPARISONS: dict[type, Callable[[Any, Any], Iterator[str]]] = {
    ClassificationSummary: _of_classes,
    RegressionSummary: _of_number,
    RateSummary: _of_rate,
    UpliftSummary: _of_effect,
}
_WORRIES = (
    *(_about_the_rows, _about_the_tests, _about_classes, _about_ranges),
    *(_about_drift, _about_groups, _about_flagged_groups, _about_segments),
)
