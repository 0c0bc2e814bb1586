"""Two models on the same rows: as tables, as a notebook's cell, and as a page."""

from collections.abc import Iterator
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.moves import MoveCounts
from .._schema.columns import plain
from .._targets.sums import whole_if_possible
from .._words import percent
from .frames import rule_table
from .html import html_table, note, page, styled

_CELL_MOVES, _PAGE_MOVES, _MOST_CLASSES = 10, 100, 20


class Comparison:
    """How a model's predictions differ from another's on one table. `model.compare` makes it.

    Its tables call the first model `model`, and the one that it was compared with `other`.

    >>> comparison = later.compare(tree, next_month)
    >>> comparison.changed
    """

    def __init__(self, own: Fitted, other: Fitted, counts: MoveCounts) -> None:
        self._own, self._other, self._counts = own, other, counts

    @property
    def changed(self) -> float:
        """The share of the rows whose predicted class, or number, differs."""
        return self._counts.changed_share(self._own.target, self._other.target)

    @property
    def meanChange(self) -> float | None:
        """For regression, how far a row's prediction moves on average."""
        pairs = self._counts.pairs
        return None if self._own.target.decision else pairs["change"].sum() / pairs["rows"].sum()

    @property
    def weightCol(self) -> str | None:
        """The column that weighted the rows, if any did."""
        return self._counts.weight

    @cached_property
    def transitions(self) -> pd.DataFrame | None:
        """Rows by the other's class, down the side, and by the model's. None for regression."""
        if not self._own.target.decision:
            return None
        classes = sorted({*self._own.schema.classes, *self._other.schema.classes})
        places = {value: place for place, value in enumerate(classes)}
        table, pairs = np.zeros((len(classes), len(classes))), self._counts.pairs
        before, after = (
            np.array([places[value] for value in fitted.schema.classes])[pairs[choice]]
            for fitted, choice in ((self._other, "otherChoice"), (self._own, "choice"))
        )
        np.add.at(table, (before, after), pairs["rows"])
        index, columns = pd.Index(classes, name="other"), pd.Index(classes, name="model")
        return pd.DataFrame(whole_if_possible(table), index, columns)

    @cached_property
    def moves(self) -> pd.DataFrame:
        """A row for each pair of leaves, the largest first. An ensemble has only its class.

        `changed` counts the rows whose prediction differs. `rate` is the share of the positive
        class among the pair's rows, or of the model's class, or their mean.
        """
        own, other = self._own, self._other
        pairs = self._counts.pairs.assign(
            changed=self._counts.changed_rows(own.target, other.target)
        )
        keys = ["otherLeaf" if isinstance(other, FittedLeaves) else "otherChoice"]
        keys.append("leaf" if isinstance(own, FittedLeaves) else "choice")
        by_pair = pairs.sort_values("rows", ascending=False, kind="stable").groupby(
            keys, sort=False
        )
        commonest, sums = by_pair.first().reset_index(), by_pair.sum().reset_index()
        table = pd.DataFrame(
            {
                "otherLeaf": _leaf_ids(commonest["otherLeaf"]),
                "leaf": _leaf_ids(commonest["leaf"]),
                "rows": whole_if_possible(sums["rows"].to_numpy()),
                "share": sums["rows"] / sums["rows"].sum(),
                "changed": whole_if_possible(sums["changed"].to_numpy()),
                "rate": sums["amount"] / sums["labelled"],
                "otherPrediction": _predictions(
                    other, commonest["otherChoice"], sums["otherNumber"] / sums["rows"]
                ),
                "prediction": _predictions(own, commonest["choice"], sums["number"] / sums["rows"]),
                "otherConditions": _conditions(other, commonest["otherLeaf"].to_numpy()),
                "conditions": _conditions(own, commonest["leaf"].to_numpy()),
            }
        )
        return table.sort_values("rows", ascending=False, kind="stable", ignore_index=True)

    @property
    def headline(self) -> str:
        """How much changes, in words."""
        rows = self._counts.pairs["rows"].sum()
        weighted = f", weighted by {plain(self.weightCol)}" if self.weightCol else ""
        kind = "decision" if self._own.target.decision else "prediction"
        text = f"the {kind} changes for {percent(self.changed)} of {rows:,.0f} rows{weighted}"
        return text if self.meanChange is None else f"{text}, by {self.meanChange:.4g} on average"

    @property
    def changedMoves(self) -> pd.DataFrame:
        """The `moves` in which a prediction differs, by the number of such rows."""
        moves = self.moves[self.moves["changed"] > 0]
        return moves.sort_values("changed", ascending=False, kind="stable")

    @cached_property
    def metrics(self) -> pd.DataFrame | None:
        """Each metric of the model and of the other. None if the table has no label."""
        if not self._counts.summaries:
            return None
        own, other = (summary.toDict() for summary in self._counts.summaries)
        names = pd.Index(list(self._own.target.metrics), name="metric")
        figures = {"model": own, "other": other}
        columns = {side: [each.get(name) for name in names] for side, each in figures.items()}
        return pd.DataFrame(columns, names, dtype=float)

    def toDict(self) -> dict[str, Any]:
        """The figures and tables as plain values for JSON.

        >>> json.dumps(comparison.toDict())
        """
        transitions, metrics = self.transitions, self.metrics
        return {
            "rows": float(self._counts.pairs["rows"].sum()),
            "weightCol": self.weightCol,
            "changed": self.changed,
            "meanChange": self.meanChange,
            "classes": None if transitions is None else transitions.index.tolist(),
            "transitions": None if transitions is None else transitions.to_numpy().tolist(),
            "metrics": None if metrics is None else _without_nan(metrics).to_dict(),
            "moves": _without_nan(self.moves).to_dict("records"),
        }

    def toHTML(self) -> str:
        """One offline page.

        >>> Path("changes.html").write_text(comparison.toHTML(), "utf-8")
        """
        title = f"Two models of {self._own.names.of_label}"
        return page(title, list(self._sections(_PAGE_MOVES)))

    def __repr__(self) -> str:
        return f"Comparison: {self.headline}"

    def _repr_html_(self) -> str:
        return styled(list(self._sections(_CELL_MOVES)))

    def _sections(self, most_moves: int) -> Iterator[str]:
        yield f"<p><b>From the other model to this one, {escape(self.headline)}.</b></p>"
        if self.transitions is not None and len(self.transitions) <= _MOST_CLASSES:
            yield "<h2>Decisions</h2>" + self._transitions_html(self.transitions)
        if self.metrics is not None:
            rows = (
                (name, *("-" if np.isnan(value) else f"{value:.4f}" for value in (other, own)))
                for name, own, other in self.metrics.itertuples()
            )
            yield "<h2>Metrics</h2>" + html_table(("metric", "other model", "this model"), rows)
        changed, steady = self.changedMoves, self.moves[self.moves["changed"] == 0]
        if len(changed):
            yield "<h2>Where it changes</h2>" + self._moves_html(changed, "changed", most_moves)
        if len(steady):
            yield "<h2>Where it stays</h2>" + self._moves_html(steady, "rows", most_moves)

    def _transitions_html(self, transitions: pd.DataFrame) -> str:
        names = [escape(plain(self._own.schema.label.shown(value))) for value in transitions.index]
        rows = (
            (f"other model: {name}", *(f"{count:,.0f}" for count in counts))
            for name, counts in zip(names, transitions.to_numpy(), strict=True)
        )
        return html_table(("rows", *(f"this model: {name}" for name in names)), rows)

    def _moves_html(self, moves: pd.DataFrame, counted: str, most: int) -> str:
        own, rows = self._own, []
        for move in moves.head(most).to_dict("records"):
            rate = "-"
            if not np.isnan(move["rate"]):
                rate = percent(move["rate"]) if own.target.decision else f"{move['rate']:.4g}"
            before = _segment_html(
                self._other, move["otherLeaf"], move["otherConditions"], move["otherPrediction"]
            )
            after = _segment_html(own, move["leaf"], move["conditions"], move["prediction"])
            rows.append((before, after, f"{move[counted]:,.0f}", escape(rate)))
        figure, subject = own.target.figure, own.target.subject(own.names.of_label)
        meaning = f"The {figure} is that of {subject}"
        header = ("in the other model", "in this model", "rows", figure)
        table = html_table(header, rows, len(moves) - len(rows), "pair")
        return note(f"{meaning}, among the rows that the two segments share.") + table


def _leaf_ids(leaves: "pd.Series[int]") -> "pd.Series[Any]":
    return leaves if leaves.min() >= 0 else pd.Series(None, leaves.index, object)


def _predictions(fitted: Fitted, choices: "pd.Series[int]", means: "pd.Series[float]") -> Array:
    if not fitted.target.decision:
        return means.to_numpy()
    return fitted.schema.label.class_values(choices.to_numpy())


def _conditions(fitted: Fitted, leaves: Array) -> Array:
    if not isinstance(fitted, FittedLeaves):
        return np.full(len(leaves), None)
    distinct, places = np.unique(leaves, return_inverse=True)
    return np.asarray(rule_table(fitted, distinct, brief=True)["conditions"].to_numpy()[places])


def _segment_html(fitted: Fitted, leaf: int | None, conditions: str | None, prediction: Any) -> str:
    label = fitted.schema.label
    outcome = plain(label.shown(prediction)) if fitted.target.decision else f"{prediction:.4g}"
    if not isinstance(fitted, FittedLeaves):
        return f"<b>{escape(outcome)}</b>"
    return f'<b>{escape(outcome)}</b> <span class="quiet">#{leaf}</span> {escape(conditions or "")}'


def _without_nan(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)
