"""The model as a Graphviz graph."""

import graphviz

from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .outline import outline
from .palette import colour
from .text import rules_shown
from .words import Words, counted


def to_dot(fitted: FittedLeaves, max_depth: int | None, scores: bool) -> str:
    font = {"fontname": "Helvetica", "fontsize": "11"}
    graph = graphviz.Digraph(node_attr={"shape": "box", "style": "rounded", **font}, edge_attr=font)
    if isinstance(fitted, FittedTree):
        _add_tree(graph, fitted, max_depth, scores)
    elif isinstance(fitted, FittedRules):
        _add_rules(graph, fitted, rules_shown(fitted, max_depth))
    return str(graph.source)


def _add_tree(
    graph: graphviz.Digraph, fitted: FittedTree, max_depth: int | None, scores: bool
) -> None:
    words = Words(fitted, brief=True)
    for line in outline(fitted, max_depth):
        if line.opened:
            name = words.name(fitted.tree.nodes["feature"][line.node])
            graph.node(str(line.node), _label(name, *words.scores(line.node) * scores))
        else:
            _add_outcome(
                graph,
                fitted,
                words,
                line.node,
                counted(line.hidden, "more node") * bool(line.hidden),
            )
        if line.condition:
            graph.edge(
                str(fitted.parents[line.node]), str(line.node), _label(words.demand(line.condition))
            )


def _add_rules(graph: graphviz.Digraph, fitted: FittedRules, shown: range) -> None:
    words, default = Words(fitted, brief=True), len(fitted.labels) - 1
    for rule in shown:
        graph.node(
            f"rule{rule}", _label(f"Rule {rule}", *map(words.condition, fitted.conditions(rule)))
        )
        _add_outcome(graph, fitted, words, rule, "")
        graph.edge(f"rule{rule}", str(rule), "yes")
        graph.edge(f"rule{rule}", f"rule{rule + 1}" if rule + 1 in shown else str(default), "no")
    hidden = default - len(shown)
    _add_outcome(
        graph, fitted, words, default, f"after {counted(hidden, 'more rule')}" * bool(hidden)
    )


def _add_outcome(
    graph: graphviz.Digraph, fitted: FittedLeaves, words: Words, node_id: int, note: str
) -> None:
    fill = colour(0 if fitted.schema.regression else fitted.labels[node_id]) + "50"
    style = "filled,dashed" if note else "filled"
    graph.node(str(node_id), _label(words.outcome(node_id), note), style=style, fillcolor=fill)


def _label(*lines: str) -> str:
    """Graphviz reads backslashes, entities and <...> in a label, so none may be left to it."""
    escaped = (graphviz.escape(line.replace("&", "&amp;")) for line in lines if line)
    return str(graphviz.nohtml("\\n".join(escaped)))
