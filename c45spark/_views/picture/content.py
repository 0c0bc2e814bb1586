"""What a picture says about each node, and in its heading and legend."""

from dataclasses import dataclass, field

import numpy as np

from ..._model.conditions import Condition
from ..._model.fitted_leaves import FittedLeaves
from ..._model.fitted_rules import FittedRules
from ..._model.fitted_tree import FittedTree
from ..._model.outline import Line, outline
from ..._model.wording import plain
from ..palette import colour, scale_colour, thinned
from ..text import rules_shown
from ..words import choice_texts, counted, percent, rate_text

MOST_LEAVES = 64  # A larger tree shows its heaviest tests.
_MOST_CLASSES = 12
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}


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


class PictureContent:
    """`ends` are the nodes or rules whose outcomes are drawn. `total` is all rows' weight."""

    root: Item

    def __init__(
        self, fitted: FittedLeaves, ends: list[int], total: float, size: str, gaps: str
    ) -> None:
        self._fitted, self._wording = fitted, fitted.wording.brief()
        self._ends, self._total, self._size = ends, total, size
        self._low, self._high = fitted.rates[ends].min(), fitted.rates[ends].max()
        self.by_class = fitted.positive is None and not fitted.schema.regression
        self.remark = f"A branch is as thick as its share of the rows. {gaps}"

    @property
    def title(self) -> str:
        name = self._fitted.names.of_rate
        if self._fitted.schema.regression:
            return f"Mean {name}"
        return f"Predicted {name}" if self.by_class else f"Rate of {name}"

    @property
    def subtitle(self) -> str:
        sentences = [f"{self._size}, from {counted(round(self._total), 'training row')}."]
        if self._fitted.calibration:
            sentences.append("Rates are calibrated on other rows.")
        if len(self._ends) < self._fitted.leaf_count:
            sentences.append("Only the top is shown.")
        return " ".join(sentences)

    @property
    def scale(self) -> tuple[str, str]:
        return rate_text(self._fitted, self._low), rate_text(self._fitted, self._high)

    @property
    def classes(self) -> list[tuple[str, str]]:
        """The name and colour of the classes that most rows are given."""
        fitted = self._fitted
        weights = np.bincount(fitted.labels[self._ends], fitted.weights[self._ends])
        shown = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), _MOST_CLASSES)]
        return [
            (plain(fitted.schema.class_name(label)), thinned(colour(label), 0.6))
            for label in sorted(shown)
        ]

    def _item(self, node_id: int, conditions: list[str]) -> Item:
        fitted, rate = self._fitted, self._fitted.rates[node_id]
        if self.by_class:
            fill = thinned(colour(fitted.labels[node_id]), 0.1 + 0.5 * rate)
            outcome = f"{fitted.outcomes.in_words(node_id)}: {percent(rate)}"
        else:
            fill = scale_colour((rate - self._low) / (self._high - self._low or 1))
            outcome = rate_text(fitted, rate)
        return Item(conditions, fitted.weights[node_id] / self._total, fill, outcome)

    def _text(self, condition: Condition) -> str:
        if condition.above is not None and condition.up_to is not None:
            return self._wording.condition(condition)
        sign, _, rest = self._wording.demand(condition).partition(" ")
        return (
            f"{self._wording.names.of_feature(condition.feature)} {_SIGNS.get(sign, sign)} {rest}"
        )


class TreeContent(PictureContent):
    def __init__(self, fitted: FittedTree, max_depth: int | None, scores: bool) -> None:
        lines = list(outline(fitted.branches, max_depth, 2 * MOST_LEAVES - 1))
        if fitted.branches.shares_rows:
            gaps = "A row with an unknown value is shared among the branches."
        else:
            gaps = "Unknown values take the branch that says so, or else the thickest."
        ends = [line.node for line in lines if not line.opened]
        super().__init__(
            fitted, ends, fitted.weights[0], counted(fitted.leaf_count, "leaf", "leaves"), gaps
        )
        path: list[Item] = []
        for line in lines:
            item = self._line_item(fitted, line, scores)
            del path[line.depth :]
            if path:
                path[-1].children.append(item)
            path.append(item)
        self.root = path[0]

    def _line_item(self, fitted: FittedTree, line: Line, scores: bool) -> Item:
        condition = line.condition
        if condition and condition.codes is not None:  # Without values that went elsewhere.
            condition = fitted.branches.condition_on(condition.feature, line.node)
        item = self._item(line.node, [self._text(condition) if condition else "All rows"])
        if line.opened and line.depth == 0:
            item.notes.append(item.outcome)
        if line.opened and scores:
            item.notes += choice_texts(fitted, line.node)
        if line.hidden:
            item.notes.append(counted(line.hidden, "more node"))
        return item


class RulesContent(PictureContent):
    def __init__(self, fitted: FittedRules, limit: int | None) -> None:
        ends = [*rules_shown(fitted, limit)[:MOST_LEAVES], fitted.default_rule]
        gaps = "The first rule that matches decides. An unknown value meets no condition."
        super().__init__(
            fitted, ends, fitted.class_totals.sum(), counted(fitted.default_rule, "rule"), gaps
        )
        self.root = Item(["All rows"], 1.0, "", "")
        for rule in ends:
            texts = list(map(self._text, fitted.conditions(rule)))
            lead = f"Rule {rule}" if texts else "Otherwise"
            self.root.children.append(self._item(rule, [lead, *texts]))
