"""One page for a reviewer: the model, and how it does on a table. It works offline."""

from collections.abc import Mapping
from html import escape

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._model.drift import STRONG_PSI, no_profile
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.metrics import RegressionSummary, Summary
from .._model.wording import Names, plain
from .html import html_table, importances, page
from .palette import colour
from .words import percent, rate_text

_MOST_SEGMENTS, _MOST_FEATURES = 200, 50
_SIDE, _LEFT, _TOP = 240, 52, 28  # Of a chart's square.
_FIGURES = {
    "auc": "AUC",
    "prAuc": "PR-AUC",
    "ks": "KS",
    "logLoss": "log loss",
    "brier": "Brier score",
    "accuracy": "accuracy",
    "recall": "recall",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


def to_report(
    fitted: Fitted,
    summary: Summary,
    model: str,
    segments: str | None,
    drift: pd.DataFrame | None,
    params: Mapping[str, object],
) -> str:
    """`model` and `segments` are HTML. An ensemble has no segments."""
    sections = {"The model": model, f"On {summary.rows:,} rows": _figures(summary)}
    if segments is not None:
        sections["Segments"] = segments
    listed = [(name, escape(repr(value))) for name, value in params.items()]
    sections |= {
        "Feature importances": importances(fitted),
        "Drift": _drift(drift, fitted.names),
        "Constraints": _constraints(fitted),
        "Params": html_table(("param", "value"), listed),
    }
    parts = [f"<h2>{title}</h2>{body}" for title, body in sections.items()]
    return page(f"Model report: {fitted.names.of_rate}", parts)


def _figures(summary: Summary) -> str:
    found = summary.toDict()
    names = [name for name in _FIGURES if name in found]
    row = tuple("undefined" if found[name] is None else f"{found[name]:.4g}" for name in names)
    table = html_table(tuple(_FIGURES[name] for name in names), [row])
    if isinstance(summary, RegressionSummary):
        return table
    points = summary.reliability[["predicted", "observed"]].to_numpy()
    end = min(1.0, np.ceil(points.max() * 10.5) / 10 or 1.0)
    roc = _chart(
        "ROC curve", "false positive rate", "true positive rate", summary.roc.to_numpy(), 1.0, False
    )
    return f"{table}<p>{roc}{_chart('Reliability', 'predicted', 'observed', points, end, True)}</p>"


def _chart(title: str, across: str, up: str, points: Array, end: float, dots: bool) -> str:
    """A line in a square from 0 to `end`, with the diagonal."""
    bottom, right = _TOP + _SIDE, _LEFT + _SIDE
    placed = [(_LEFT + x / end * _SIDE, bottom - y / end * _SIDE) for x, y in points]
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in placed)
    parts = [
        f'<text x="{_LEFT}" y="16" font-weight="bold" font-size="14">{title}</text>',
        f'<rect x="{_LEFT}" y="{_TOP}" width="{_SIDE}" height="{_SIDE}" '
        'fill="none" stroke="#999"/>',
        f'<path d="M{_LEFT} {bottom}L{right} {_TOP}" stroke="#bbb" stroke-dasharray="4"/>',
        f'<polyline points="{line}" fill="none" stroke="{colour(0)}" stroke-width="2"/>',
        *(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour(0)}"/>'
            for x, y in placed
            if dots
        ),
        f'<text x="{_LEFT + _SIDE / 2}" y="{bottom + 34}" text-anchor="middle">{across}</text>',
        f'<text transform="translate(12 {_TOP + _SIDE / 2}) rotate(-90)" '
        f'text-anchor="middle">{up}</text>',
    ]
    for step in (0, 0.5, 1):
        x, y, label = _LEFT + step * _SIDE, bottom - step * _SIDE + 4, f"{step * end:.0%}"
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{label}</text>')
        parts.append(f'<text x="{_LEFT - 4}" y="{y}" text-anchor="end">{label}</text>')
    size = f'width="{right + 20}" height="{bottom + 42}"'
    return f'<svg class="chart" {size} font-size="11" role="img">{"".join(parts)}</svg>'


def segments_html(segments: pd.DataFrame, fitted: FittedLeaves) -> str:
    def rate(value: float) -> str:
        return "-" if np.isnan(value) else escape(rate_text(fitted, value))

    shown = segments.loc[segments["rows"].nlargest(_MOST_SEGMENTS).index.sort_values()]
    rows = [
        (
            str(row["id"]),
            escape(row["conditions"]),
            f"{row['rows']:,.0f}",
            escape(percent(row["share"])),
            rate(row["rate"]),
            f"{rate(row['low'])} to {rate(row['high'])}",
            rate(row["trainingRate"]),
            "-" if np.isnan(row["lift"]) else f"{row['lift']:.2f}",
            f"{row['capture']:.0%}",
        )
        for row in shown.to_dict("records")
    ]
    header = (
        "id",
        "conditions",
        "rows",
        "share",
        "rate",
        "95% interval",
        "in training",
        "lift",
        "capture",
    )
    return html_table(header, rows, len(segments) - len(rows), "segment")


def _drift(drift: pd.DataFrame | None, names: Names) -> str:
    if drift is None:
        return f"<p>{no_profile()}</p>"
    rows = [
        (
            escape(names.of_column(name)),
            f"<b>{psi:.3f}, strong</b>" if psi >= STRONG_PSI else f"{psi:.3f}",
            *(escape(percent(share)) for share in shares),
        )
        for name, psi, *shares in drift.head(_MOST_FEATURES).itertuples(index=False)
    ]
    note = (
        f'<p class="quiet">A population stability index (PSI) of {STRONG_PSI} is strong drift.</p>'
    )
    header = ("feature", "PSI", "missing", "missing in training", "unseen")
    return note + html_table(header, rows, len(drift) - len(rows), "feature")


def _constraints(fitted: Fitted) -> str:
    names, lines = fitted.names, []
    subject = "mean" if fitted.schema.regression else "rate of"
    for feature, direction in enumerate(fitted.directions):
        if direction:
            # A direction is that of the last class, so the first one moves the other way.
            rises = direction < 0 if fitted.positive == 0 else direction > 0
            never = "falls" if rises else "rises"
            name = names.of_feature(feature)
            lines.append(f"As {name} rises, the {subject} {names.of_rate} never {never}.")
    for feature, column in enumerate(fitted.schema.features):
        if column.ordered:
            order = " < ".join(map(plain, column.categories))
            lines.append(f"{names.of_feature(feature)} is ordered: {order}.")
    return "".join(f"<p>{escape(line)}</p>" for line in lines or ["None."])
