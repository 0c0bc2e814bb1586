"""A report's table of segments."""

from collections.abc import Callable
from html import escape

import numpy as np
import pandas as pd

from ..._model.fitted_leaves import FittedLeaves
from ..._model.fitted_rules import FittedRules
from ..._model.wording import Wording
from ..._words import percent, rows_text
from ..frames import conditions_in_words
from ..html import figure_text, html_table, note
from ..text import NOT_RENEWED, constraint_names

MOST_SEGMENTS = 5000  # A browser still opens and prints so many.


def segments_html(segments: pd.DataFrame, fitted: FittedLeaves, wording: Wording) -> str:
    shown = segments.loc[segments["share"].nlargest(MOST_SEGMENTS).index.sort_values()]
    conditions = conditions_in_words(fitted, shown["id"].to_numpy(), wording)
    columns = _columns(shown.assign(conditions=conditions), fitted)
    rows = [list(map(escape, row)) for row in zip(*columns.values(), strict=True)]
    table = html_table(tuple(columns), rows, len(segments) - len(rows), "segment")
    meaning = _meaning(fitted, "lift" in segments)
    if isinstance(fitted, FittedRules):
        meaning += " Of the rules that a row meets, the one with the lowest id decides."
    if wording.named_sets:
        meaning += " The appendix lists the values of each numbered set."
    if group := segments.attrs["groupCol"]:
        meaning += f" The intervals allow for rows of one {group} being alike."
    return f'{note(meaning)}<div class="segments">{table}</div>'


def _columns(segments: pd.DataFrame, fitted: FittedLeaves) -> dict[str, list[str]]:
    """By their headings, the texts of those that the target's segments have."""
    ids, outcomes, figure = segments["id"].tolist(), fitted.outcomes, fitted.target.figure

    def texts(name: str, as_text: Callable[[float], str] = outcomes.rate_text) -> list[str]:
        return ["-" if np.isnan(value) else as_text(value) for value in segments.get(name, ())]

    intervals = zip(texts("low"), texts("high"), strict=True)
    remarks = [_remark(fitted, node_id) for node_id in ids]
    columns = {
        "id": [f"#{node_id}" for node_id in ids],
        "conditions": segments["conditions"].tolist(),
        "predicts": list(map(outcomes.in_words, ids)) if fitted.target.decision else [],
        "rows": texts("rows", rows_text),
        "share": texts("share", percent),
        "exposure": texts("exposure", rows_text),
        "events": texts("events", rows_text),
        "treated rows": texts("treatedRows", rows_text),
        "control rows": texts("controlRows", rows_text),
        "treated mean": texts("treatedMean", figure_text),
        "control mean": texts("controlMean", figure_text),
        figure: texts("rate") or texts("effect"),
        "95% interval": ["-" if low == "-" else f"{low} to {high}" for low, high in intervals],
        "in training": texts("trainingRate"),
        "estimate": texts("estimate"),
        "lift": texts("lift", "{:,.2f}".format),
        "capture": texts("capture", "{:.0%}".format),
        "remark": remarks if any(remarks) else [],
    }
    return {heading: own for heading, own in columns.items() if own}


def _remark(fitted: FittedLeaves, node_id: int) -> str:
    """Why the estimate does not follow the training rows."""
    remarks = [] if fitted.is_renewed[node_id] else [NOT_RENEWED]
    if names := constraint_names(fitted, node_id):
        remarks.append(f"held by the constraint on {names}")
    return ", ".join(remarks)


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
