"""What a report says about a classifier's predictions."""

import math
from collections.abc import Callable
from html import escape

import numpy as np
import pandas as pd

from ..._model.fitted import Fitted
from ..._schema.columns import Value, plain
from ..._targets.class_metrics import UNSEEN_LABEL, ClassificationSummary
from ..._words import percent, rows_text
from ..charts import Axis, Chart
from ..html import CHANCE, figure_table, figure_text, html_table, note

_MOST_LINES = 7
_MOST_IN_MATRIX, _MOST_CLASSES = 12, 100
_MOST_CUTOFFS, _STEP = 25, 1e-6
_FLAGGED_SHARES = np.array([1, 2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100]) / 100


def class_sections(
    fitted: Fitted, summary: ClassificationSummary, segments: pd.DataFrame | None
) -> dict[str, str]:
    def name(value: Value) -> str:
        return plain(fitted.schema.label.shown(value))

    positive = None
    if summary.positiveClass is not None:
        positive = f"{fitted.names.of_label} = {name(summary.positiveClass)}"
    figures = figure_table(_figures(summary, positive, fitted.costs is not None))
    charts = _roc(summary, positive) + _reliability(summary) + _gains(summary, name, positive)
    return {
        f"On {summary.rows:,} rows": f'{figures}<div class="charts">{charts}</div>',
        **({} if summary.cutoffs.empty else {"Cutoffs": _cutoffs(fitted, summary, positive)}),
        "Confusion matrix": _confusion_matrix(summary, name),
        "By class": _by_class(summary, name),
    }


def _figures(
    summary: ClassificationSummary, positive: str | None, has_costs: bool
) -> list[tuple[str, float | None, str]]:
    subject = positive or "a class"
    mean = " It is the mean over the table's classes."
    if_many = "" if positive else mean
    commonest = summary.perClass["support"].max() / summary.perClass["support"].sum()
    meanings = {
        "accuracy": (
            "accuracy",
            "The share of rows whose class was predicted. Always naming the commonest class "
            f"would give {figure_text(commonest)}.",
        ),
        "auc": (
            "AUC",
            f"How often a row of {subject} gets a higher probability of it than another row "
            f"does. 0.5 is chance, and 1 is perfect.{if_many}",
        ),
        "recall": ("recall", f"Of the rows of {subject}, the share that was found.{if_many}"),
        "precision": (
            "precision",
            f"Of the rows predicted as {subject}, the share that was right.{if_many}",
        ),
        "macroF1": ("macro F1", f"A blend of a class's precision and recall, from 0 to 1.{mean}"),
        "prAuc": (
            "PR-AUC",
            f"The mean precision for {subject} over all thresholds. Chance gives its share of "
            f"the rows.{if_many}",
        ),
        "ks": (
            "KS",
            f"The widest gap between the shares of {subject} and of the other rows that one "
            f"threshold finds. 0 is chance.{if_many}",
        ),
        "logLoss": (
            "log loss",
            "How surprising the true classes were to the model. Lower is better, and 0 is perfect.",
        ),
        "brier": (
            "Brier score",
            "The mean squared error of the probabilities. Lower is better, and 0 is perfect.",
        ),
    }
    if has_costs:
        meanings["cost"] = "cost", "The mean cost of a row under the cost matrix. Lower is better."
    values = summary.toDict()
    return [(title, values[key], meaning) for key, (title, meaning) in meanings.items()]


def _roc(summary: ClassificationSummary, positive: str | None) -> str:
    chart = Chart("ROC curve", Axis("false positive rate"), Axis("true positive rate"))
    subject = f"rows of {positive}" if positive else "true classes"
    meaning = f"The {subject} found, against the false alarms, as the threshold falls."
    return chart.guide((0, 0), (1, 1)).line(summary.roc.to_numpy()).figure(f"{meaning} {CHANCE}")


def _reliability(summary: ClassificationSummary) -> str:
    points = summary.reliability[["predicted", "observed"]].to_numpy()
    end = min(1.0, float(f"{1.06 * points.max():.2g}") or 1.0)
    chart = Chart("Reliability", Axis("predicted", high=end), Axis("observed", high=end))
    meaning = "Groups of rows by their probability. On the dashed line, it is their true rate."
    return chart.guide((0, 0), (end, end)).line(points).dots(points).figure(meaning)


def _gains(
    summary: ClassificationSummary, name: Callable[[Value], str], positive: str | None
) -> str:
    gains = summary.gains
    if gains.empty:
        return ""
    chart = Chart(
        "Gains", Axis("share of rows, the likeliest first"), Axis("share of the class found")
    )
    chart.guide((0, 0), (1, 1))
    support = summary.perClass["support"].to_dict()
    classes = gains.columns.tolist()
    for place in sorted(range(len(classes)), key=lambda place: -support[classes[place]])[
        :_MOST_LINES
    ]:
        points = np.column_stack([gains.index, gains.iloc[:, place]])
        chart.line(points, None if positive else name(classes[place]))
    if positive is None:
        return chart.figure("How much of each of the largest classes its likeliest rows hold.")
    tenth = percent(gains.iloc[:, 0].loc[0.1])
    return chart.figure(
        f"The likeliest tenth of the rows holds {tenth} of those of {positive}. {CHANCE}"
    )


def _cutoffs(fitted: Fitted, summary: ClassificationSummary, positive: str | None) -> str:
    """Of many, those nearest to some round shares of the rows, the cheapest and that in use."""
    table = summary.cutoffs
    table = table.assign(below=table["threshold"].shift(-1))
    cheapest, places = int(table["cost"].argmin()), np.arange(len(table))
    predicted = summary.confusionMatrix.sum()
    flagged = predicted.to_dict()[summary.positiveClass] / predicted.sum()
    in_use = np.flatnonzero(np.isclose(table["flagged"], flagged, rtol=1e-9, atol=0))[:1]
    if len(table) > _MOST_CUTOFFS:
        places = np.abs(table["flagged"].to_numpy() - _FLAGGED_SHARES[:, None]).argmin(axis=1)
    rows = [
        (
            _threshold_text(cut["threshold"], cut["below"])
            + (" (in use)" if place in in_use else ""),
            *(escape(_percent_or_dash(cut[name])) for name in ("flagged", "precision", "recall")),
            figure_text(cut["cost"]) + (" (the lowest)" if place == cheapest else ""),
        )
        for place, cut in table.iloc[np.union1d(places, [cheapest, *in_use])].iterrows()
    ]
    cost = "the share of mistakes" if fitted.costs is None else "the mean by the cost matrix"
    meaning = (
        f"What it does to flag each row whose probability of {positive} is at least so high. "
        "Precision is the share of the flagged rows that are of that class, and recall the share "
        f"of the class that is flagged. Cost is {cost}."
    )
    header = ("threshold", "flagged", "precision", "recall", "cost")
    return note(meaning) + html_table(header, rows)


def _threshold_text(threshold: float, below: float) -> str:
    """Rounded down, to the fewest decimals from two at which it flags the same rows."""
    for decimals in range(2, 7):
        rounded = math.floor(threshold * 10**decimals) / 10**decimals
        if not rounded <= below + _STEP:
            return f"{rounded:.{decimals}f}"
    return f"{threshold:.7f}"


def _percent_or_dash(share: float) -> str:
    return "-" if np.isnan(share) else percent(share)


def _confusion_matrix(summary: ClassificationSummary, name: Callable[[Value], str]) -> str:
    """With many classes, the smaller ones are joined."""
    matrix = summary.confusionMatrix
    counts, known = matrix.to_numpy(), matrix.shape[1]
    sizes = counts[:known].sum(axis=1) + counts.sum(axis=0)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_IN_MATRIX])
    groups = {
        name(value): [place]
        for value, place in zip(matrix.columns[shown].tolist(), shown, strict=True)
    }
    if others := sorted(set(range(known)) - set(shown)):
        groups[f"({len(others):,} others)"] = others
    actual_groups = groups | {UNSEEN_LABEL: [known]} if len(counts) > known else groups
    rows = []
    for actual, own in actual_groups.items():
        cells = [escape(actual)]
        for predicted, places in groups.items():
            text = rows_text(counts[np.ix_(own, places)].sum())
            cells.append(f"<b>{text}</b>" if actual == predicted and len(own) == 1 else text)
        rows.append(cells)
    table = html_table(("actual \\ predicted", *map(escape, groups)), rows)
    meaning = (
        "The rows of each actual class, by the class that was predicted. Those in bold are right."
    )
    return f'{note(meaning)}<div class="matrix">{table}</div>'


def _by_class(summary: ClassificationSummary, name: Callable[[Value], str]) -> str:
    table = summary.perClass.assign(
        is_unseen=np.arange(len(summary.perClass)) >= summary.confusionMatrix.shape[1]
    )
    table = table[table["support"] > 0].sort_values("support", ascending=False, kind="stable")
    rows = []
    for value, precision, recall, f1, auc, support, is_unseen in table.head(
        _MOST_CLASSES
    ).itertuples():
        title = f"{name(value)} (unseen in training)" if is_unseen else name(value)
        rows.append(
            (escape(title), rows_text(support), *map(figure_text, (precision, recall, f1, auc)))
        )
    meaning = "The figures above for each class of the table, taken against all the others."
    header = ("class", "rows", "precision", "recall", "F1", "AUC")
    return note(meaning) + html_table(header, rows, len(table) - len(rows), "class name")
