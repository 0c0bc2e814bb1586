"""The operators that take raw columns to an answer.

A loop moves a list of *parts* through the states. A part is a row, a state and a weight. Sharing
a row adds parts, so the work follows the branches that the rows take, and not the model's size.
"""

import json
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper

from ..._algorithm.jit import Array
from ..._model.calibration import Calibration
from ..._model.description import Description
from ..._schema.columns import BOOLEAN, Column, value_text
from ..._version import __version__
from ..._words import free_name
from ..limits import require_plain_columns, require_size
from ..names import free_prefix, matches_of
from .graph import BOOL, DOUBLE, INT64, ML_DOMAIN, STRING, Graph, typed
from .inputs import check_columns, encoded
from .states import MISSING_CELL, NO_STATE, States

MAX_LEAVES, MAX_ESTIMATES = 500_000, 10_000_000
# Versions of the format and of its operators: for most runtimes, and the first that cuts text.
_OLD_ENOUGH, _FOR_TEXT, _ML_OPSET = (8, 18), (9, 20), 3
_ROWS = "N"
_NO_LEAF = -1


class _Parts(NamedTuple):
    """The names of three lists of one length."""

    rows: str
    states: str
    weights: str

    def typed(self) -> list[ValueInfoProto]:
        return [
            typed(name, kind, [None])
            for name, kind in zip(self, (INT64, INT64, DOUBLE), strict=True)
        ]


def to_onnx(description: Description) -> bytes:
    require_plain_columns(description, "ONNX")
    require_size(description, "ONNX", MAX_LEAVES, MAX_ESTIMATES)
    schema, votes = description.schema, description.votes
    # A model with no test still needs an input, from which to tell the number of rows.
    features = description.inputs or [0]
    columns = [schema.features[feature] for feature in features]
    check_columns(columns)
    own_names = ["", *(column.name for column in columns)]  # An input must have a name.
    names = [column.name or free_name("", own_names) for column in columns]
    graph, states = Graph(free_prefix(names)), States(description)
    cells = (
        encoded(graph, schema.features[feature], name, matches_of(description, feature))
        for feature, name in zip(features, names, strict=True)
    )
    values = graph.call("Concat", *cells, axis=1)
    first = _first_parts(graph, values, states, votes.shares if votes else np.ones(1))
    last = _last_parts(graph, values, states, first, columns)
    outcomes = graph.call("Gather", [state.outcome for state in states.all], last.states)
    estimates = _summed(graph, values, states, last, outcomes)
    if votes and votes.calibration:
        estimates = _calibrated(graph, estimates, votes.calibration)
    outputs = _outputs(graph, estimates, description, names)
    if not votes:
        outputs.append(_leaf(graph, values, last.rows, outcomes, free_name("leaf", names)))
    inputs = [
        typed(name, STRING if column.is_categorical or column.from_text else DOUBLE, [_ROWS, 1])
        for column, name in zip(columns, names, strict=True)
    ]
    has_text = any(column.from_text for column in columns)
    ir_version, opset = _FOR_TEXT if has_text else _OLD_ENOUGH
    model = helper.make_model(
        graph.finished(inputs, outputs),
        ir_version=ir_version,
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid(ML_DOMAIN, _ML_OPSET)],
        producer_name="c45spark",
        producer_version=__version__,
    )
    if description.target.decision:
        # JSON has no infinite number, so such a class becomes text, as in the JSON export.
        classes = json.loads(json.dumps(_classes(schema.label).tolist()), parse_constant=str)
        helper.set_model_props(model, {"classes": json.dumps(classes, ensure_ascii=False)})
    return bytes(model.SerializeToString())


def _row_count(graph: Graph, values: str) -> str:
    return graph.call("Shape", values, end=1)


def _first_parts(graph: Graph, values: str, states: States, votes: Array) -> _Parts:
    """One for each row and tree."""
    count = _row_count(graph, values)
    shape = graph.call("Concat", count, [len(votes)], axis=0)
    rows = graph.call("Unsqueeze", graph.call("Range", 0, graph.call("Squeeze", count), 1), [1])
    tables = (graph.call("Expand", each, shape) for each in (rows, states.starts, votes))
    return _Parts(*(graph.call("Reshape", table, [-1]) for table in tables))


def _last_parts(
    graph: Graph, values: str, states: States, first: _Parts, columns: list[Column]
) -> _Parts:
    cells = graph.call("Reshape", values, [-1])
    body = _one_step(graph.inner(), cells, states, columns)
    outputs = [graph.new_name() for _ in first]
    return _Parts(*graph.call_for_many(outputs, "Loop", "", True, *first, body=body))


def _one_step(graph: Graph, values: str, states: States, columns: list[Column]) -> GraphProto:
    """The loop's body. It goes on for as long as any part has moved."""
    turn, goes_on, *names = (graph.new_name() for _ in range(5))
    parts = _Parts(*names)

    def of_state(field: str) -> str:
        return graph.call("Gather", list(map(attrgetter(field), states.all)), parts.states)

    place = graph.call("Add", graph.call("Mul", parts.rows, len(columns)), of_state("column"))
    cells = _cells(graph, graph.call("Gather", values, place), of_state("threshold"))
    routed = _routed(graph, states, parts.states, cells, max(each.code_count for each in columns))
    following = graph.call(
        "Where", graph.call("Equal", routed, NO_STATE), of_state("other"), routed
    )
    moves = graph.call(
        "Cast", graph.call("Not", graph.call("Equal", following, parts.states)), to=INT64
    )
    has_moved = graph.call("Greater", graph.call("ReduceSum", moves, keepdims=0), 0)
    new = _Parts(
        graph.call("Identity", parts.rows),
        following,
        graph.call("Mul", parts.weights, of_state("factor")),
    )
    if any(state.second != NO_STATE for state in states.all):
        second_weights = graph.call("Mul", parts.weights, of_state("second_factor"))
        new = _with_seconds(graph, new, _Parts(parts.rows, of_state("second"), second_weights))
    inputs = [typed(turn, INT64, []), typed(goes_on, BOOL, []), *parts.typed()]
    return graph.finished(inputs, [typed(has_moved, BOOL, []), *new.typed()])


def _cells(graph: Graph, values: str, thresholds: str) -> str:
    sides = graph.call("Cast", graph.call("Greater", values, thresholds), to=DOUBLE)
    known = graph.call("Where", graph.call("IsNaN", thresholds), values, sides)
    cells = graph.call("Where", graph.call("IsNaN", values), float(MISSING_CELL), known)
    return graph.call("Cast", cells, to=INT64)


def _routed(graph: Graph, states: States, current: str, cells: str, most_codes: int) -> str:
    """The state that each cell's route leads to, or NO_STATE."""
    stride = max(most_codes, 2) - MISSING_CELL
    routes = {
        number * stride + cell: following
        for number, state in enumerate(states.all)
        for cell, following in state.routes.items()
    } or {MISSING_CELL: NO_STATE}
    return graph.call(
        "LabelEncoder",
        graph.call("Add", graph.call("Mul", current, stride), cells),
        domain=ML_DOMAIN,
        keys_int64s=list(routes),
        values_int64s=list(routes.values()),
        default_int64=NO_STATE,
    )


def _with_seconds(graph: Graph, parts: _Parts, seconds: _Parts) -> _Parts:
    exists = graph.call("Greater", seconds.states, NO_STATE)
    added = (graph.call("Compress", each, exists, axis=0) for each in seconds)
    return _Parts(*(graph.call("Concat", *pair, axis=0) for pair in zip(parts, added, strict=True)))


def _summed(graph: Graph, values: str, states: States, parts: _Parts, outcomes: str) -> str:
    """The (rows, classes) estimates."""
    estimates = graph.call("Gather", states.estimates, outcomes)
    weighted = graph.call("Mul", estimates, graph.call("Unsqueeze", parts.weights, [1]))
    rows = graph.call(
        "Expand", graph.call("Unsqueeze", parts.rows, [1]), graph.call("Shape", weighted)
    )
    shape = graph.call("Concat", _row_count(graph, values), [states.estimates.shape[1]], axis=0)
    zeros = graph.call("Expand", 0.0, shape)
    return graph.call("ScatterElements", zeros, rows, weighted, axis=0, reduction="add")


def _leaf(graph: Graph, values: str, rows: str, outcomes: str, name: str) -> ValueInfoProto:
    """In a single tree or a rule set, a part's outcome is the id of the node where it ends."""
    zeros = graph.call("Expand", 0, _row_count(graph, values))
    ones = graph.call("Expand", 1, graph.call("Shape", rows))
    counts, ids = (
        graph.call("ScatterElements", zeros, rows, each, reduction="add")
        for each in (ones, outcomes)
    )
    is_whole = graph.call("Equal", counts, 1)
    return typed(graph.call("Where", is_whole, ids, _NO_LEAF, output=name), INT64, [_ROWS])


def _calibrated(graph: Graph, votes: str, calibration: Calibration) -> str:
    """A rate is the first one, plus what each line rises up to the vote."""
    starts, ends, slopes = np.zeros((3, len(calibration.scores), max(map(len, calibration.scores))))
    for label, (scores, rates) in enumerate(zip(*calibration, strict=True)):
        lines = slice(len(scores) - 1)
        starts[label, lines], ends[label, lines] = scores[:-1], scores[1:]
        slopes[label, lines] = np.diff(rates) / np.diff(scores)
    within = graph.call("Min", graph.call("Max", graph.call("Unsqueeze", votes, [2]), starts), ends)
    rises = graph.call("Mul", graph.call("Sub", within, starts), slopes)
    firsts = [rates[0] for rates in calibration.rates]
    found = graph.call("Add", graph.call("ReduceSum", rises, [2], keepdims=0), firsts)
    if len(firsts) == 2:  # The first class gets what the second leaves.
        return graph.call("Add", graph.call("MatMul", found, [[0.0, 0.0], [-1.0, 1.0]]), [1.0, 0.0])
    return graph.call("Div", found, graph.call("ReduceSum", found, [1]))


def _outputs(
    graph: Graph, estimates: str, description: Description, inputs: list[str]
) -> list[ValueInfoProto]:
    schema, decision = description.schema, description.target.decision
    if not decision:
        return [
            typed(
                graph.call("Gather", estimates, column, axis=1, output=free_name(name, inputs)),
                DOUBLE,
                [_ROWS],
            )
            for column, name in enumerate(description.estimate_names)
        ]
    label, probabilities = (free_name(name, inputs) for name in ("label", "probabilities"))
    merits = (
        estimates if decision.merits is None else graph.call("MatMul", estimates, decision.merits)
    )
    enough = graph.call("Sub", graph.call("ReduceMax", merits, [1]), decision.tie)
    is_enough = graph.call("Cast", graph.call("GreaterOrEqual", merits, enough), to=DOUBLE)
    choices, classes = graph.call("ArgMax", is_enough, axis=1, keepdims=0), _classes(schema.label)
    kind = helper.np_dtype_to_tensor_dtype(classes.dtype)
    return [
        typed(graph.call("Gather", classes, choices, output=label), kind, [_ROWS]),
        typed(
            graph.call("Identity", estimates, output=probabilities), DOUBLE, [_ROWS, len(classes)]
        ),
    ]


def _classes(label: Column) -> Array:
    """In the label's type. Whole numbers that need more than 64 bits become text."""
    classes = np.array(label.categories)
    if label.kind == BOOLEAN or (
        classes.dtype.kind in "if" and tuple(classes.tolist()) == label.categories
    ):
        return classes
    return np.array(list(map(value_text, label.categories)), object)
