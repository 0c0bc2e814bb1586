"""What a picture says about each node, and in its heading and legend."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._algorithm.steps import means_of_leaves
from ..._model.conditions import Condition
from ..._model.fitted_leaves import FittedLeaves
from ..._model.fitted_rules import FittedRules
from ..._model.fitted_tree import FittedTree
from ..._model.outline import Line, outline
from ..._model.wording import Wording
from ..._words import amount, counted, percent
from ..palette import DISTINCT_COLOURS, OTHER_CLASSES, colour, scale_colour
from ..text import NOT_RENEWED, choice_texts, constraint_names, node_marks, rules_shown
from .shapes import PAPER

MOST_LEAVES = 64  # A larger tree shows its heaviest tests.

_LEAST_SHOWN_GAP = 0.02  # Of the range of the estimates. A smaller one would only be clutter.
_DOUBTFUL = "#dfe3e8"
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}


class PictureOptions(NamedTuple):
    max_depth: int | None = None
    scores: bool = False
    counts: bool = False  # Rows are counted, in place of their shares.
    ids: bool = False
    wording: Wording | None = None  # Unset, long sets of values are cut short.


@dataclass
class Item:
    """A node: the conditions that lead to it, and either its branches or its outcome."""

    conditions: list[str]
    share: float
    fill: str
    outcome: str
    size: str  # Its rows, in words.
    notes: list[str] = field(default_factory=list)
    children: list["Item"] = field(default_factory=list)
    band: float = 0.0  # The height that the layout gives it and its children.


class PictureContent:
    """`ends` are the nodes or rules whose outcomes are drawn."""

    root: Item

    def __init__(
        self, fitted: FittedLeaves, options: PictureOptions, ends: list[int], size: str, gaps: str
    ) -> None:
        self._fitted, self._options = fitted, options
        self._wording = options.wording or fitted.wording.brief()
        self._ends, self._size, self._total = ends, size, fitted.observed_total
        # Class weights skew the estimates, which would then be taken for rates.
        self._shows_observed = fitted.class_factors is not None and not fitted.calibration
        self._rates = fitted.rates
        if self._shows_observed:
            self._rates = np.where(fitted.observed_rows > 0, fitted.observed_rates, fitted.rates)
        self._low, self._high = self._rates[ends].min(), self._rates[ends].max()
        if fitted.target.is_signed:
            self._low, self._high = 0.0, np.abs(self._rates[ends]).max()
        self.by_class = fitted.target.shown_column is None
        self.remark = f"A branch is as thick as its share of the rows. {gaps}"
        self.remark = f"{fitted.target.legend} {self.remark}".strip()

    @property
    def title(self) -> str:
        return self._shown[0].upper() + self._shown[1:]

    @property
    def meaning(self) -> str:
        """For a picture whose title is the user's own."""
        return f"Each coloured box shows {self._shown}."

    @property
    def _shown(self) -> str:
        return self._fitted.target.shown(self._fitted.names.of_label)

    @property
    def subtitle(self) -> str:
        total = self._fitted.origin.rows if self._fitted.target.honest_share else None
        rows = counted(total or round(self._total), "training row")
        sentences = [f"The model has {self._size}, from {rows}."]
        if self._fitted.calibration:
            sentences.append("Rates are calibrated.")
        elif self._shows_observed:
            sentences.append("Rates are those of the training rows, without the class weights.")
        elif self._fitted.is_estimated:
            sentences.append(
                f"{self._fitted.target.figure.capitalize()}s are the model's estimates."
            )
        if self._fitted.kept:
            sentences.append(
                f"What is {NOT_RENEWED} had too few rows, and keeps its earlier figure."
            )
        if len(self._ends) < self._fitted.leaf_count:
            sentences.append("Only its heaviest part is shown.")
        return " ".join(sentences)

    @property
    def scale(self) -> tuple[str, str]:
        low, high = map(self._fitted.outcomes.rate_text, (self._low, self._high))
        return ("0", high.replace("+", "±")) if self._fitted.target.is_signed else (low, high)

    @property
    def classes(self) -> list[tuple[str, str]]:
        """The legend: the name and colour of each class that has one."""
        class_text = self._fitted.schema.label.class_text
        legend = [(class_text(label), fill) for label, fill in sorted(self._colours.items())]
        if len(np.unique(self._fitted.labels[self._ends])) > len(legend):
            legend.append(("other classes", OTHER_CLASSES))
        return legend

    @cached_property
    def _colours(self) -> dict[int, str]:
        """With more classes than colours, those that most rows are given get the colours."""
        fitted = self._fitted
        labels = fitted.labels[self._ends]
        if len(fitted.schema.classes) <= DISTINCT_COLOURS:
            return {label: colour(label) for label in set(labels.tolist())}
        rows = np.bincount(labels, fitted.observed_rows[self._ends])
        heaviest = sorted(set(labels.tolist()), key=lambda label: (-rows[label], label))
        return {label: colour(rank) for rank, label in enumerate(heaviest[:DISTINCT_COLOURS])}

    def _item(self, node_id: int, conditions: list[str]) -> Item:
        fitted, rate, rows = self._fitted, self._rates[node_id], self._fitted.observed_rows[node_id]
        if self.by_class:
            fill = self._colours.get(fitted.labels[node_id], OTHER_CLASSES)
            outcome = f"{fitted.outcomes.in_words(node_id)}: {percent(rate)}"
        else:
            shade = abs(rate) if fitted.target.is_signed else rate
            fill = scale_colour((shade - self._low) / (self._high - self._low or 1))
            outcome, detail = fitted.outcomes.rate_text(rate), fitted.detail(node_id)
            outcome += f" ({detail.text})" if detail.text else ""
            fill = _DOUBTFUL if detail.is_doubtful else fill
        size = f"#{node_id}, {self._size_of(rows)}" if self._options.ids else self._size_of(rows)
        return Item(conditions, rows / self._total, fill, outcome, size)

    def _against_constraint(self, node_id: int) -> str:
        """Both figures of a leaf whose rows go against a constraint, if that shows in them."""
        fitted, names = self._fitted, constraint_names(self._fitted, node_id)
        if not (names and fitted.observed_rows[node_id]):
            return ""
        figures = fitted.observed_rates[node_id], fitted.rates[node_id]
        if np.ptp(figures) <= _LEAST_SHOWN_GAP * (self._high - self._low):
            return ""
        rate, estimate = map(fitted.outcomes.rate_text, figures)
        return f"its rows: {rate}, held at {estimate} by the constraint on {names}"

    def _size_of(self, rows: float) -> str:
        if not self._options.counts:
            return f"{percent(rows / self._total)} of rows"
        return counted(round(rows), "row") if rows >= 1 else f"{amount(rows)} rows"

    def _text(self, condition: Condition) -> str:
        if condition.above is not None and condition.up_to is not None:
            start, _, end = self._wording.condition(condition).rpartition(" <= ")
            return f"{start} ≤ {end}"
        sign, _, rest = self._wording.demand(condition).partition(" ")
        return (
            f"{self._wording.names.of_feature(condition.feature)} {_SIGNS.get(sign, sign)} {rest}"
        )


class TreeContent(PictureContent):
    def __init__(self, fitted: FittedTree, options: PictureOptions) -> None:
        lines = list(outline(fitted.branches, options.max_depth, MOST_LEAVES))
        if fitted.branches.shares_rows:
            gaps = "A row with an unknown value is shared among the branches."
            if fitted.branches.placing_tests.any():
                gaps = "Unknown values take the branch that says so, or else are shared."
        else:
            gaps = "Unknown values take the branch that says so, or else the thickest."
        ends = [line.node for line in lines if not line.opened]
        super().__init__(fitted, options, ends, counted(fitted.leaf_count, "leaf", "leaves"), gaps)
        if fitted.branches.steered:
            self.remark += " A person chose what is marked as forced."
        if (fitted.calibration or any(fitted.directions)) and not (self.by_class or fitted.tallied):
            self._rates = means_of_leaves(fitted.tree, self._rates[:, None])[:, 0]
        path: list[Item] = []
        items = [self._line_item(fitted, line) for line in lines]
        for line, item in zip(lines, items, strict=True):
            del path[line.depth :]
            if path:
                path[-1].children.append(item)
            path.append(item)
        self.root = path[0]
        for line, item in zip(lines, items, strict=True):
            if line.left_out:
                others = self._other_branches(fitted, list(line.left_out))
                if line.sums_up:
                    item.children.append(others)
                else:
                    item.notes.append(f"{others.conditions[0]}, with {others.size}")

    def _other_branches(self, fitted: FittedTree, nodes: list[int]) -> Item:
        rows = fitted.observed_rows[nodes].sum()
        text = counted(len(nodes), "more branch", "more branches")
        return Item([text], rows / self._total, PAPER, "…", self._size_of(rows))

    def _line_item(self, fitted: FittedTree, line: Line) -> Item:
        condition = line.condition
        if condition and condition.codes is not None:  # Without values that went elsewhere.
            condition = fitted.branches.condition_on(condition.feature, line.node)
        item = self._item(line.node, [self._text(condition) if condition else "All rows"])
        if line.opened:
            item.notes.append(item.outcome)
        if line.opened and (self._options.ids or self._options.counts):
            item.notes.append(item.size)
        item.notes += node_marks(fitted, line.node)
        if against := self._against_constraint(line.node):
            item.notes.append(against)
        if line.opened and self._options.scores:
            item.notes += choice_texts(fitted, line.node)
        if line.hidden and not line.opened:
            item.notes.append(counted(line.hidden, "more node"))
        return item


class RulesContent(PictureContent):
    def __init__(self, fitted: FittedRules, options: PictureOptions) -> None:
        ends = [*rules_shown(fitted, options.max_depth)[:MOST_LEAVES], fitted.default_rule]
        gaps = "The first rule that matches decides. An unknown value meets no condition."
        super().__init__(fitted, options, ends, counted(fitted.default_rule, "rule"), gaps)
        self.root = Item(["All rows"], 1.0, "", "", "")
        for rule in ends:
            texts = list(map(self._text, fitted.conditions(rule)))
            lead = f"Rule {rule}" if texts else "Otherwise"
            item = self._item(rule, [lead, *texts])
            item.notes += [] if fitted.is_renewed[rule] else [NOT_RENEWED]
            self.root.children.append(item)


def content_of(fitted: FittedLeaves, options: PictureOptions) -> PictureContent:
    if isinstance(fitted, FittedRules):
        return RulesContent(fitted, options)
    assert isinstance(fitted, FittedTree)
    return TreeContent(fitted, options)
