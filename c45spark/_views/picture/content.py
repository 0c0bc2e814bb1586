"""What a picture says about each node, and in its heading and legend."""

from dataclasses import dataclass, field

import numpy as np

from ..._model.conditions import Condition
from ..._model.fitted_leaves import FittedLeaves
from ..._model.fitted_rules import FittedRules
from ..._model.fitted_tree import FittedTree
from ..outline import outline
from ..palette import colour, mixed, scale_colour
from ..text import rules_shown
from ..words import Words, counted, percent, plain

MOST_LEAVES = 64  # A larger tree shows its heaviest tests.
_MOST_CLASSES = 12
_SIGNS = {" <= ": " ≤ ", " >= ": " ≥ ", " != ": " ≠ "}


@dataclass
class Item:
    """A node: the conditions that lead to it, and either its branches or its outcome."""

    conditions: list[str]
    share: float
    fill: str
    outcome: str
    notes: list[str] = field(default_factory=list)
    children: list["Item"] = field(default_factory=list)
    band: float = 0.0  # The height that the layout gives it and its children.


class Content:
    def __init__(self, fitted: FittedLeaves, max_depth: int | None, scores: bool) -> None:
        self._fitted, self._words = fitted, Words(fitted, brief=True)
        self.by_class = fitted.positive is None and not fitted.schema.regression
        self._total = (
            fitted.weights[0] if isinstance(fitted, FittedTree) else fitted.class_totals.sum()
        )
        if isinstance(fitted, FittedTree):
            self._lines = list(outline(fitted, max_depth, 2 * MOST_LEAVES - 1))
            self._ends = [line.node for line in self._lines if not line.opened]
        else:
            assert isinstance(fitted, FittedRules)
            self._ends = [*rules_shown(fitted, max_depth)[:MOST_LEAVES], len(fitted.labels) - 1]
        self.low, self.high = fitted.rates[self._ends].min(), fitted.rates[self._ends].max()
        self.root = (
            self._tree(fitted, scores) if isinstance(fitted, FittedTree) else self._rules(fitted)
        )

    @property
    def title(self) -> str:
        start = (
            "Mean"
            if self._fitted.schema.regression
            else "Predicted"
            if self.by_class
            else "Rate of"
        )
        return f"{start} {self._words.outcome_name()}"

    @property
    def subtitle(self) -> str:
        fitted, count = self._fitted, len(self._fitted.leaf_ids)
        size = (
            counted(count, "leaf", "leaves")
            if isinstance(fitted, FittedTree)
            else counted(count - 1, "rule")
        )
        parts = [f"{size}, from {counted(round(self._total), 'training row')}"]
        parts += ["Rates are calibrated on other rows"] * bool(fitted.calibration)
        parts += ["Only the top is shown"] * (len(self._ends) < count)
        return ". ".join(parts) + "."

    @property
    def scale(self) -> tuple[str, str]:
        return self._words.rate(self.low), self._words.rate(self.high)

    @property
    def classes(self) -> list[tuple[str, str]]:
        """The name and colour of the classes that most rows are given."""
        fitted = self._fitted
        weights = np.bincount(fitted.labels[self._ends], fitted.weights[self._ends])
        shown = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), _MOST_CLASSES)]
        return [
            (plain(fitted.schema.class_name(label)), mixed(colour(label), 0.6))
            for label in sorted(shown)
        ]

    @property
    def remark(self) -> str:
        fitted = self._fitted
        if not isinstance(fitted, FittedTree):
            gaps = "The first rule that matches decides. An unknown value meets no condition."
        elif fitted.shares_rows:
            gaps = "A row with an unknown value is shared among the branches."
        else:
            gaps = "Unknown values take the branch that says so, or else the thickest."
        return f"A branch is as thick as its share of the rows. {gaps}"

    def _tree(self, fitted: FittedTree, scores: bool) -> Item:
        path: list[Item] = []
        for line in self._lines:
            condition = line.condition
            if condition and condition.codes is not None:  # Without values that went elsewhere.
                merged = next(fitted.conditions_of([line.node]))
                condition = {each.feature: each for each in merged}[condition.feature]
            item = self._item(line.node, [self._text(condition) if condition else "All rows"])
            if line.opened and line.depth == 0:
                item.notes.append(item.outcome)
            item.notes += self._words.scores(line.node) if scores and line.opened else []
            item.notes += [counted(line.hidden, "more node")] * bool(line.hidden)
            path[line.depth :] = [item]
            if line.depth:
                path[-2].children.append(item)
        return path[0]

    def _rules(self, fitted: FittedRules) -> Item:
        root = Item(["All rows"], 1.0, "", "")
        for rule in self._ends:
            texts = list(map(self._text, fitted.conditions(rule)))
            lead = f"Rule {rule}" if texts else "Otherwise"
            root.children.append(self._item(rule, [lead, *texts]))
        return root

    def _item(self, node_id: int, conditions: list[str]) -> Item:
        fitted, rate = self._fitted, self._fitted.rates[node_id]
        outcome = self._words.rate(rate)
        if self.by_class:
            fill = mixed(colour(fitted.labels[node_id]), 0.1 + 0.5 * rate)
            outcome = f"{self._words.prediction(node_id)}: {percent(rate)}"
        else:
            fill = scale_colour((rate - self.low) / (self.high - self.low or 1))
        return Item(conditions, fitted.weights[node_id] / self._total, fill, outcome)

    def _text(self, condition: Condition) -> str:
        name, demand = self._words.name(condition.feature), f" {self._words.demand(condition)}"
        if condition.above is not None and condition.up_to is not None:
            return self._words.condition(condition)
        return name + _SIGNS.get(demand[:4], demand[:4]) + demand[4:]
