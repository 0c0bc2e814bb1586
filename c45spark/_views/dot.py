"""The model as a Graphviz graph."""

import graphviz

from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.outline import outline
from .._words import counted
from .palette import colour
from .text import choice_texts, node_marks, node_text, outcome_text, rules_shown


def to_dot(fitted: FittedLeaves, max_depth: int | None, scores: bool) -> str:
    if isinstance(fitted, FittedRules):
        return _rules_dot(fitted, max_depth)
    assert isinstance(fitted, FittedTree)
    return _tree_dot(fitted, max_depth, scores)


def _tree_dot(fitted: FittedTree, max_depth: int | None, scores: bool) -> str:
    graph, wording, branches = _new_graph(), fitted.wording.brief(), fitted.branches
    for line in outline(branches, max_depth):
        if line.opened:
            name = fitted.names.of_feature(branches.features[line.node])
            why = choice_texts(fitted, line.node) if scores else []
            # Here a node shows its own test, and not the condition that leads to it.
            marks = node_marks(fitted, line.node, "forced test")
            graph.node(str(line.node), _label(name, *marks, *why))
        else:
            marks = node_marks(fitted, line.node)
            note = counted(line.hidden, "more node") if line.hidden else ""
            _add_outcome(graph, fitted, line.node, node_text(fitted, line.node), note, *marks)
        if line.condition:
            parent = branches.parents[line.node]
            graph.edge(str(parent), str(line.node), _label(wording.demand(line.condition)))
    return str(graph.source)


def _rules_dot(fitted: FittedRules, limit: int | None) -> str:
    graph, wording = _new_graph(), fitted.wording.brief()
    shown, default = rules_shown(fitted, limit), fitted.default_rule
    for rule in shown:
        conditions = map(wording.condition, fitted.conditions(rule))
        graph.node(f"rule{rule}", _label(f"Rule {rule}", *conditions))
        _add_outcome(graph, fitted, rule, outcome_text(fitted, rule), "")
        graph.edge(f"rule{rule}", str(rule), "yes")
        graph.edge(f"rule{rule}", f"rule{rule + 1}" if rule + 1 in shown else str(default), "no")
    hidden = default - len(shown)
    note = f"after {counted(hidden, 'more rule')}" if hidden else ""
    _add_outcome(graph, fitted, default, outcome_text(fitted, default), note)
    return str(graph.source)


def _new_graph() -> graphviz.Digraph:
    font = {"fontname": "Helvetica", "fontsize": "11"}
    return graphviz.Digraph(node_attr={"shape": "box", "style": "rounded", **font}, edge_attr=font)


def _add_outcome(
    graph: graphviz.Digraph,
    fitted: FittedLeaves,
    node_id: int,
    text: str,
    note: str,
    *marks: str,
) -> None:
    fill = colour(fitted.labels[node_id]) + "50"
    style = "filled,dashed" if note else "filled"
    graph.node(str(node_id), _label(text, note, *marks), style=style, fillcolor=fill)


def _label(*lines: str) -> str:
    """Graphviz reads backslashes, entities and <...> in a label, so none may be left to it."""
    escaped = (graphviz.escape(line.replace("&", "&amp;")) for line in lines if line)
    return str(graphviz.nohtml("\\n".join(escaped)))
