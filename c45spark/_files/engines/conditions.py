"""The plain part of Spark SQL's conditions, on an Arrow table."""

from datetime import tzinfo
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from ..._data.arrow_table import ArrowTable
from ..._errors import InputError
from ..._text import forms

if TYPE_CHECKING:
    from sqlglot import exp

_Values: TypeAlias = pa.Scalar | pa.ChunkedArray
_FUNCTIONS = {
    "and": "and_kleene",
    "or": "or_kleene",
    "not": "invert",
    "neg": "negate",
    "eq": "equal",
    "neq": "not_equal",
    "gt": "greater",
    "gte": "greater_equal",
    "lt": "less",
    "lte": "less_equal",
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
}
_COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")


def rows_where(table: pa.Table, condition: str, zone: tzinfo) -> pa.Table:
    import sqlglot

    try:
        chosen = _Interpreter(table, zone).value(sqlglot.parse_one(condition, "spark"))
        return table.filter(
            pa.repeat(chosen, len(table)) if isinstance(chosen, pa.Scalar) else chosen
        )
    except (sqlglot.errors.SqlglotError, pa.ArrowException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"--where is not a valid condition: {cause}") from None


class _Interpreter:
    def __init__(self, table: pa.Table, zone: tzinfo) -> None:
        self._table, self._zone = table, zone

    def value(self, node: Any) -> _Values:
        value, kind = self.value, node.key
        if kind in _FUNCTIONS:
            return self._call(_FUNCTIONS[kind], *map(value, node.iter_expressions()))
        if kind == "column":
            return self._table[ArrowTable(self._table).find(node.name, "--where").name]
        if kind == "literal":
            number = int if node.is_int else float
            return pa.scalar(node.this if node.is_string else number(node.this))
        if kind == "boolean":
            return pa.scalar(node.this)
        if kind == "paren" or (kind in ("cast", "trycast") and _is_time_literal(node)):
            return value(node.this)
        if kind == "is" and node.expression.key == "null":
            return (
                pc.is_valid(value(node.this))
                if node.args.get("negate")
                else pc.is_null(value(node.this))
            )
        if kind == "between":
            own, low, high = (value(node.args[part]) for part in ("this", "low", "high"))
            return pc.and_kleene(
                self._call("less_equal", low, own), self._call("less_equal", own, high)
            )
        if kind == "in" and node.expressions:
            own = value(node.this)
            return reduce(
                pc.or_kleene, (self._call("equal", own, value(each)) for each in node.expressions)
            )
        raise InputError(
            f"With --engine local, --where cannot hold {node.sql('spark')}. It takes comparisons, "
            "AND, OR, NOT, IN, BETWEEN and IS NULL. Use --engine spark for the rest."
        )

    def _call(self, function: str, *values: _Values) -> _Values:
        """As in Spark, a quoted value takes the type of what it is compared with."""
        types = [each.type for each in values if not _is_quoted(each)]
        typed = [
            self._as(each, types[0]) if types and _is_quoted(each) else each for each in values
        ]
        result = pc.call_function(function, typed)
        if function in _COMPARISONS and any(pa.types.is_floating(each.type) for each in typed):
            # In Spark, NaN equals itself, and is greater than any other number.
            one, other = (pc.is_nan(each).cast(pa.int8()) for each in typed)
            has_nan = pc.greater(pc.add(one, other), 0)
            return pc.if_else(has_nan, pc.call_function(function, [one, other]), result)
        return result

    def _as(self, text: pa.Scalar, wanted: pa.DataType) -> pa.Scalar:
        if not pa.types.is_temporal(wanted):
            return text.cast(wanted)
        texts = pa.array([text.as_py()])
        if not forms.YEAR_FIRST.accepts(texts)[0]:
            raise InputError(f"--where compares a date with {texts[0]}. Write it as 2026-01-31.")
        return forms.YEAR_FIRST.convert(texts, wanted, self._zone)[0]


def _is_time_literal(cast: "exp.Cast") -> bool:
    return bool(cast.this.is_string and cast.to.sql().startswith(("DATE", "TIMESTAMP")))


def _is_quoted(value: _Values) -> bool:
    return isinstance(value, pa.StringScalar)
