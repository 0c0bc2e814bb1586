"""A graph of ONNX operators, as it is built."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"
BOOL, DOUBLE, INT64, STRING = (
    TensorProto.BOOL,
    TensorProto.DOUBLE,
    TensorProto.INT64,
    TensorProto.STRING,
)


class Graph:
    """Its own values' names start with `prefix`. An input that is no name is a constant."""

    def __init__(self, prefix: str, numbers: Iterator[int] | None = None) -> None:
        self._prefix, self._numbers = prefix, numbers or itertools.count()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def inner(self) -> "Graph":
        """For the body of a loop, which can read this graph's values."""
        return Graph(self._prefix, self._numbers)

    def new_name(self) -> str:
        return f"{self._prefix}{next(self._numbers)}"

    def call(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        return self.call_for_many([output or self.new_name()], operator, *inputs, **attributes)[0]

    def call_for_many(
        self, outputs: list[str], operator: str, *inputs: Any, **attributes: Any
    ) -> list[str]:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), self.new_name()))
        return self._constants[-1].name

    def finished(
        self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]
    ) -> GraphProto:
        return helper.make_graph(self._nodes, self.new_name(), inputs, outputs, self._constants)


def typed(name: str, kind: int, shape: Sequence[int | str | None]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)
