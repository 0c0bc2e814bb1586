"""A report's table of the metrics for each value of a column."""

from html import escape

import pandas as pd

from ..._schema.columns import plain
from ..._words import percent, rows_text
from ..html import figure_text, html_table, note

# The heading of each figure that the table shows, in order.
_HEADINGS = {
    **{name: name for name in ("rate", "mean", "estimate", "flagged", "accuracy")},
    **{"auc": "AUC", "recall": "recall", "precision": "precision"},
    **{"falsePositiveRate": "false alarms", "logLoss": "log loss"},
    **{"rmse": "RMSE", "mae": "MAE", "r2": "R²", "coverage": "coverage"},
    **{"exposure": "exposure", "events": "events", "expected": "expected", "d2": "D²"},
    **{"averageEffect": "average effect", "qini": "Qini area"},
}
_SHARES = ("rate", "flagged", "accuracy", "recall", "precision", "falsePositiveRate", "coverage")


def groups_html(groups: pd.DataFrame, name: str, subject: str) -> str:
    """`subject` is what a rate is of."""
    shown = [figure for figure in _HEADINGS if figure in groups]
    has_rates = "rate" in groups

    def text(figure: str, value: float) -> str:
        if pd.isna(value):
            return "-"
        is_share = figure in _SHARES or (figure == "estimate" and has_rates)
        return escape(percent(value)) if is_share else figure_text(value)

    rows = [
        (
            escape(group_text(value)),
            rows_text(own["rows"]),
            *(text(each, own[each]) for each in shown),
        )
        for value, own in zip(groups.index, groups.to_dict("records"), strict=True)
    ]
    meaning = f"The figures above for each value of {name}. Those of few rows vary much by chance."
    if has_rates:
        meaning += (
            f" The rate is the share of {subject}, and the estimate what the model expected of it. "
            "Flagged rows are predicted to be so, and false alarms are the flagged share of the "
            "other rows."
        )
    elif "estimate" in groups:
        meaning += " The mean is the label's, and the estimate that of the predictions."
    header = (escape(name), "rows", *map(_HEADINGS.__getitem__, shown))
    return f'{note(meaning)}<div class="segments">{html_table(header, rows)}</div>'


def group_text(value: object) -> str:
    if value is None:
        return "(missing)"
    return (
        plain(value)
        if isinstance(value, str | int | float)
        else str(value).removesuffix(" 00:00:00")
    )
