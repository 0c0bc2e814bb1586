"""C4.5's indented layout."""

from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .outline import outline
from .words import DEFAULT_RULE, Words, counted


def size_in_words(fitted: FittedLeaves) -> str:
    if isinstance(fitted, FittedTree):
        nodes = fitted.tree.nodes
        parts = [
            f"depth {nodes['depth'].max()}",
            counted(len(nodes), "node"),
            counted(fitted.leaf_count, "leaf", "leaves"),
        ]
    else:
        parts = [counted(len(fitted.labels) - 1, "rule")]
    if not fitted.schema.regression:
        parts.append(counted(len(fitted.schema.classes), "class", "classes"))
    return ", ".join([*parts, counted(len(fitted.schema.features), "feature")])


def to_text(fitted: FittedLeaves, max_depth: int | None, scores: bool = False) -> str:
    if isinstance(fitted, FittedRules):
        return "\n".join(_rule_lines(fitted, max_depth))
    assert isinstance(fitted, FittedTree)
    words, lines = Words(fitted), []
    for line in outline(fitted, max_depth):
        parts = (
            ["|   " * (line.depth - 1) + words.condition(line.condition) + ":"]
            if line.condition
            else []
        )
        if not line.opened:
            parts.append(words.outcome(line.node))
        if line.hidden:
            parts.append(f"[{counted(line.hidden, 'more node')}]")
        if scores and line.opened:
            parts.append(f"[{'; '.join(words.scores(line.node))}]")
        lines += [" ".join(parts)] * bool(parts)
    return "\n".join(lines)


def rules_shown(fitted: FittedRules, limit: int | None) -> range:
    """A depth limit keeps that many rules, which are tried one after the other."""
    return range(len(fitted.labels) - 1)[:limit]


def _rule_lines(fitted: FittedRules, limit: int | None) -> list[str]:
    words, lines, default = Words(fitted), [], len(fitted.labels) - 1
    shown = rules_shown(fitted, limit)
    for rule in shown:
        lines.append(f"Rule {rule}:")
        lines += [f"    {words.condition(condition)}" for condition in fitted.conditions(rule)]
        lines.append(f"    -> {words.outcome(rule)}")
    if len(shown) < default:
        lines.append(f"[{counted(default - len(shown), 'more rule')}]")
    return [*lines, f"Default class ({DEFAULT_RULE}): {words.outcome(default)}"]
