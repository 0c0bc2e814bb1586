"""What a report says about the predictions of a number, or of a rate."""

import numpy as np
import pandas as pd

from ..._algorithm.jit import Array
from ..._algorithm.settings import TIE
from ..._model.fitted import Fitted
from ..._targets.curves import GAIN_SHARES
from ..._targets.number_metrics import RegressionSummary
from ..._targets.ranges import Ranges
from ..._targets.rate_metrics import RateSummary
from ..._words import percent
from ..charts import Axis, Chart
from ..html import CHANCE, figure_table, figure_text, html_table, note

_BARS, _TAIL, _MOST_DOTS = 21, 0.01, 200
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def number_sections(
    fitted: Fitted, summary: RegressionSummary, segments: pd.DataFrame | None
) -> dict[str, str]:
    figures = [
        ("RMSE", summary.rmse, "The typical error, in the label's unit. Large errors count most."),
        ("MAE", summary.mae, "The mean size of an error, in the label's unit."),
        (
            "R²",
            summary.r2,
            "The share of the label's variance that is explained. Always giving the mean scores 0.",
        ),
    ]
    if summary.coverage is not None:
        assert isinstance(fitted.target, Ranges)
        meaning = f"The share of the labels that lie from the {fitted.target.outermost} quantile."
        figures.append(("Coverage", summary.coverage, meaning))
    if summary.pinball is not None:
        figures.append(("Pinball loss", summary.pinball, "The quantiles' error. Lower is better."))
    residuals, shares = (
        summary.residuals["residual"].to_numpy(),
        summary.residuals["share"].to_numpy(),
    )
    charts = [_histogram(residuals, shares)]
    if segments is not None:
        reached = segments[segments["rows"] > 0]
        charts.append(_by_prediction(reached))
        if "capture" in reached and reached["capture"].notna().all():
            charts.append(_gains(reached["share"], reached["capture"], "rows"))
    quantiles = [figure_text(_quantile(residuals, shares, share)) for share in _QUANTILES]
    header = tuple(f"{share:.0%} below" for share in _QUANTILES)
    meaning = note(
        "A residual is the label less the prediction. Above 0, the model said too little."
    )
    table = html_table(header, [quantiles])
    return {
        f"On {summary.rows:,} rows": figure_table(figures),
        "Residuals": f'{meaning}{table}<div class="charts">{"".join(charts)}</div>',
    }


def rate_sections(
    fitted: Fitted, summary: RateSummary, segments: pd.DataFrame | None
) -> dict[str, str]:
    assert segments is not None
    figures = [
        ("Exposure", summary.exposure, "Of all the rows."),
        ("Events", summary.events, "How many happened."),
        ("Expected", summary.expected, "How many the model expected, for that exposure."),
        ("Deviance", summary.deviance, "The mean Poisson deviance of a row. Lower is better."),
        (
            "D²",
            summary.d2,
            "The share of the deviance that is explained. One rate for all scores 0, and a few "
            "percent is much where events are rare.",
        ),
    ]
    reached = segments[segments["exposure"] > 0]
    charts = [_by_prediction(reached)]
    if summary.events:
        charts.append(
            _gains(reached["exposure"] / summary.exposure, reached["capture"], "exposure")
        )
    return {
        f"On {summary.rows:,} rows": figure_table(figures),
        "Rates": f'<div class="charts">{"".join(charts)}</div>',
    }


def _quantile(residuals: Array, shares: Array, share: float) -> float:
    return float(residuals[np.searchsorted(np.cumsum(shares), share - TIE)])


def _histogram(residuals: Array, shares: Array) -> str:
    reach = max(-_quantile(residuals, shares, _TAIL), _quantile(residuals, shares, 1 - _TAIL))
    reach = reach if 0 < reach < np.inf else 1.0
    heights, edges = np.histogram(
        residuals.clip(-reach, reach), _BARS, (-reach, reach), weights=shares
    )
    across = Axis("residual", -reach, reach, is_share=False)
    chart = Chart(
        "Residuals", across, Axis("share of rows", high=float(f"{1.1 * heights.max():.2g}"))
    )
    meaning = "They should gather around 0. The outer bars also hold all that lies beyond them."
    return chart.bars(edges, heights).guide((0, 0), (0, heights.max())).figure(meaning)


def _by_prediction(segments: pd.DataFrame) -> str:
    points = np.column_stack([segments["prediction"], segments["rate"] - segments["prediction"]])
    points = points[np.argsort(-segments["rows"].to_numpy(), kind="stable")[:_MOST_DOTS]]
    low, high, reach = (
        points[:, 0].min(),
        points[:, 0].max(),
        1.1 * np.abs(points[:, 1]).max() or 1.0,
    )
    chart = Chart(
        "By prediction",
        Axis("prediction", low, high, False),
        Axis("mean residual", -reach, reach, False),
    )
    meaning = "A dot for each segment. Off the dashed line, the model is too low or too high there."
    return chart.guide((low, 0), (high, 0)).dots(points).figure(meaning)


def _gains(sizes: "pd.Series[float]", captures: "pd.Series[float]", of: str) -> str:
    shares, found = np.append(0, sizes.cumsum()), np.append(0, captures)
    chart = Chart(
        "Gains", Axis(f"share of {of}, the highest first"), Axis("share of the label's total")
    )
    points = np.column_stack([GAIN_SHARES, np.interp(GAIN_SHARES, shares, found)])
    tenth = percent(float(np.interp(0.1, shares, found)))
    meaning = f"The tenth of the {of} with the highest predictions holds {tenth} of the total."
    return chart.guide((0, 0), (1, 1)).line(points).figure(f"{meaning} {CHANCE}")
