"""Habits that make a line hard to read, and that ruff has no rule for."""

import ast
from collections import Counter

import pytest
from support.source import MODULES


def is_boolean(node):
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) == "bool"
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    if isinstance(node, ast.Name | ast.Attribute):
        return ast.unparse(node).rpartition(".")[2].startswith(("is_", "has_", "are_"))
    return isinstance(node, ast.Compare)


def multiplies_by_a_boolean(node):
    is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.MatMult)
    return is_product and (is_boolean(node.left) or is_boolean(node.right))


def is_a_for_that_stands_for_an_if(node):
    if not isinstance(node, ast.For):
        return False
    may_be_skipped = isinstance(node.iter, ast.IfExp) and ast.unparse(node.iter.orelse) == "()"
    return may_be_skipped or isinstance(node.body[0], ast.Raise)


@pytest.mark.parametrize(
    ("has_habit", "example"),
    [
        (multiplies_by_a_boolean, "'s' * (count > 1)"),
        (multiplies_by_a_boolean, "column.is_categorical * width"),
        (is_a_for_that_stands_for_an_if, "for name in wrong: raise InputError(name)"),
        (is_a_for_that_stands_for_an_if, "for name in names if wanted else (): check(name)"),
    ],
)
def test_no_line_has_the_habit(has_habit, example):
    assert any(map(has_habit, ast.walk(ast.parse(example))))
    places = [
        f"{module}:{node.lineno}"
        for module, tree in MODULES.items()
        for node in filter(has_habit, ast.walk(tree))
    ]
    assert places == []


def test_a_word_names_one_class():
    names = Counter(
        node.name
        for module, tree in MODULES.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and module != "c45spark.sklearn"  # It mirrors the others.
    )
    assert names["Dataset"] == 1
    assert [name for name, count in names.items() if count > 1] == []
