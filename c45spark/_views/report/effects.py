"""What a report says about the effects of a treatment."""

from html import escape

import numpy as np
import pandas as pd

from ..._model.fitted import Fitted
from ..._model.fitted_leaves import FittedLeaves
from ..._targets.effect_metrics import UpliftSummary
from ..._words import percent
from ..charts import Axis, Chart
from ..html import figure_table, html_table, note
from .segments import MOST_SEGMENTS


def effect_sections(
    fitted: Fitted, summary: UpliftSummary, _: pd.DataFrame | None
) -> dict[str, str]:
    assert isinstance(fitted, FittedLeaves)
    figures = [
        ("Average effect", summary.averageEffect, "The mean label if treated, less that if not."),
        (
            "Qini area",
            summary.qini,
            "The extra outcome for each person that the model's order gains over a random one, "
            "averaged over all numbers of people to treat. A useless model scores 0.",
        ),
    ]
    whom = note("The table has only one arm, so it shows no effect.")
    if not np.isnan(summary.averageEffect):
        whom = f"<p>{escape(_advice(fitted, summary))}</p>{_cuts(fitted, summary)}"
        whom += f'<div class="charts">{_qini_curve(summary)}</div>'
    return {f"On {summary.rows:,} rows": figure_table(figures), "Whom to treat": whom}


def _advice(fitted: FittedLeaves, summary: UpliftSummary) -> str:
    """The cuts follow the model's order. One that these rows chose would flatter itself."""
    gains, everyone = summary.gains, summary.gains.iloc[-1]

    def treating(cut: "pd.Series[float]") -> str:
        return f"{cut['people']:,.0f} people ({percent(cut['share'])}) gains {_total(cut['extra'])}"

    sentences = [f"In {fitted.names.of_label}, treating all {treating(everyone)}."]
    helped = gains[gains["prediction"] > 0]
    if helped.empty:
        sentences.append("The model expects the treatment to raise it for no one.")
    elif len(helped) < len(gains):
        sentences.append(
            f"The model expects a rise only for some: treating those {treating(helped.iloc[-1])}."
        )
    half = gains.iloc[int(np.abs(gains["share"] - 0.5).argmin())]
    if half["share"] < 1:
        at_random = _total(half["share"] * everyone["extra"])
        sentences.append(f"Treating the top {treating(half)}, against {at_random} at random.")
    return " ".join(sentences)


def _cuts(fitted: FittedLeaves, summary: UpliftSummary) -> str:
    gains, overall = summary.gains, summary.gains["extra"].iloc[-1]
    rows = [
        (
            escape(fitted.target.prediction_text(cut["prediction"], fitted.outcomes.decimals)),
            f"{cut['people']:,.0f}",
            escape(percent(cut["share"])),
            _total(cut["extra"]),
            _total(cut["share"] * overall),
        )
        for cut in gains.head(MOST_SEGMENTS).to_dict("records")
    ]
    header = ("treat from an effect of", "people", "share", "gain", "gain at random")
    return html_table(header, rows, len(gains) - len(rows), "cut")


def _qini_curve(summary: UpliftSummary) -> str:
    points = np.vstack([[0, 0], summary.gains[["share", "extra"]].to_numpy()])
    up = Axis("gain", points[:, 1].min(), points[:, 1].max(), is_share=False)
    chart = Chart("Qini curve", Axis("share treated, the greatest effect first"), up)
    meaning = "What treating so many gains in all. The dashed line is treating people at random."
    return chart.guide((0, 0), tuple(points[-1])).line(points).figure(meaning)


def _total(extra: float) -> str:
    return f"{extra:+,.0f}" if abs(extra) >= 100 else f"{extra:+.3g}"
