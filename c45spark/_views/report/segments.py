"""A report's table of segments."""

from html import escape

import numpy as np
import pandas as pd

from ..._model.fitted_leaves import FittedLeaves
from ..._words import percent
from ..html import html_table, note, rows_text
from ..text import NOT_RENEWED, constraint_names

MOST_SEGMENTS = 200


def segments_html(segments: pd.DataFrame, fitted: FittedLeaves) -> str:
    def rate(value: float) -> str:
        return "-" if np.isnan(value) else escape(fitted.outcomes.rate_text(value))

    shown, rows = segments.loc[segments["rows"].nlargest(MOST_SEGMENTS).index.sort_values()], []
    for segment in shown.to_dict("records"):
        node_id, interval = segment["id"], f"{rate(segment['low'])} to {rate(segment['high'])}"
        is_class = fitted.target.decision
        row = [
            f"#{node_id}",
            escape(segment["conditions"]),
            escape(fitted.outcomes.in_words(node_id)) if is_class else rate(segment["prediction"]),
            rows_text(segment["rows"]),
            escape(percent(segment["share"])),
            rate(segment["rate"]),
            "-" if np.isnan(segment["low"]) else interval,
            rate(segment["trainingRate"]),
            rate(segment["estimate"]) + escape(_remark(fitted, node_id)),
        ]
        if "lift" in segment:
            row.append("-" if np.isnan(segment["lift"]) else f"{segment['lift']:,.2f}")
            row.append("-" if np.isnan(segment["capture"]) else f"{segment['capture']:.0%}")
        rows.append(row)
    figure = fitted.target.figure
    header = (
        "id",
        "conditions",
        "predicts",
        "rows",
        "share",
        figure,
        "95% interval",
        "in training",
        "estimate",
    )
    ratios = ("lift", "capture") if "lift" in segments else ()
    table = html_table((*header, *ratios), rows, len(segments) - len(rows), "segment")
    meaning = _meaning(fitted, bool(ratios))
    if group := segments.attrs["groupCol"]:
        meaning += f" The intervals allow for rows of one {group} being alike."
    return f'{note(meaning)}<div class="segments">{table}</div>'


def _remark(fitted: FittedLeaves, node_id: int) -> str:
    """Why the estimate does not follow the training rows."""
    remarks = [] if fitted.is_renewed[node_id] else [NOT_RENEWED]
    if names := constraint_names(fitted, node_id):
        remarks.append(f"held by the constraint on {names}")
    return f" ({', '.join(remarks)})" if remarks else ""


def _meaning(fitted: FittedLeaves, has_ratios: bool) -> str:
    figure, subject = fitted.target.figure, fitted.target.subject(fitted.names.of_label)
    text = (
        "Each leaf or rule on the judged rows, in the order of the model's own ranking, with its "
        f"id in the picture. The {figure} is that of {subject}, and the estimate is what the "
        "model gives it."
    )
    if has_ratios:
        text += (
            f" Lift is that {figure} over the table's. Capture is the share of its total in this "
            "segment and those above."
        )
    return text
