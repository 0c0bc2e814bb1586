"""What differs between databases. SQLGlot quotes names and text."""

import math
from dataclasses import dataclass
from datetime import datetime

import sqlglot
from sqlglot import exp

from ..._errors import InputError
from ..._model.schema import DATE, TIMESTAMP, Value

ROW = "c45spark_row"


@dataclass(frozen=True)
class Dialect:
    name: str
    double: str
    pack: str  # the table's row as one value
    unpack: str
    local_timestamp: str = "TIMESTAMP"
    timestamp: str = "TIMESTAMPTZ"
    fence: str = ""  # stops the planner from copying a subquery's expressions to each use
    large: str = "{}"  # how to write a large expression
    exact_text: str = '(CAST({} AS TEXT) COLLATE "C")'  # Text without its column's collation.
    is_single: str = "TYPEOF({}) IN ('float', 'FLOAT')"
    text: str = "STRING"
    seconds: str = "EXTRACT(EPOCH FROM {})"  # Of a duration.
    longest_name: float = math.inf  # in bytes

    def identifier(self, name: str) -> str:
        if self.name == "spark" and "${" in name:
            raise InputError(f"Spark SQL would fill in a variable in the name {name!r}. Rename it.")
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def table(self, name: str) -> str:
        """A name as the database spells it. Anything else is taken as one quoted name."""
        try:
            table = sqlglot.parse_one(name, dialect=self.name, into=exp.Table)
        except sqlglot.errors.SqlglotError:
            return self.identifier(name)
        parts = table.parts if isinstance(table, exp.Table) else []
        spelled = ".".join(part.sql(self.name, comments=False) for part in parts)
        is_plain = (
            all(isinstance(part, exp.Identifier) for part in parts) and spelled == name.strip()
        )
        return spelled if is_plain else self.identifier(name)

    def number(self, value: float) -> str:
        """A double. Bare digits would be a decimal."""
        if not math.isfinite(value):
            word = str(value).replace("inf", "Infinity").replace("nan", "NaN")
            return f"CAST('{word}' AS {self.double})"
        text = repr(float(value))
        if self.name == "postgres":
            return f"({text})::FLOAT8"
        return text if "e" in text else f"{text}e0"

    def without_nan(self, number: str) -> str:
        """A column of numbers as doubles, with NULL for NaN. NaN equals itself in all three."""
        return f"NULLIF(CAST({number} AS {self.double}), {self.number(math.nan)})"

    def as_decimal(self, number: str) -> str:
        """As `without_nan`, but a 32-bit float becomes its shortest decimal."""
        through_text = f"CAST(CAST({number} AS {self.text}) AS {self.double})"
        chosen = f"CASE WHEN {self.is_single.format(number)} THEN {through_text} ELSE {number} END"
        return self.without_nan(chosen)

    def literal(self, value: Value) -> str:
        if isinstance(value, float):
            return self.number(value)
        text = exp.convert(value).sql(self.name)
        return text.replace("${", "$' '{") if self.name == "spark" else text

    def moment(self, value: object, kind: str) -> str:
        if kind == DATE:
            return f"DATE '{value}'"
        assert isinstance(value, datetime)
        return f"CAST('{value}' AS {self.timestamp if kind == TIMESTAMP else self.local_timestamp})"


_DIALECTS = {
    "spark": Dialect(
        "spark",
        "DOUBLE",
        "STRUCT(c45spark_source.*)",
        f"{ROW}.*",
        "TIMESTAMP_NTZ",
        "TIMESTAMP_LTZ",
        exact_text="CAST({} AS STRING)",
        seconds="CAST(CAST({} AS INTERVAL DAY TO SECOND) AS DECIMAL(24, 6))",
        # Spark interprets this lambda. Generating Java for a large tree would exhaust its heap.
        large="ZIP_WITH(ARRAY(0), ARRAY(0), (unused, also_unused) -> {})[0]",
    ),
    "postgres": Dialect(
        "postgres",
        "FLOAT8",
        "c45spark_source",
        f"({ROW}).*",
        fence=" OFFSET 0",
        longest_name=63,
        is_single="PG_TYPEOF({}) = 'real'::REGTYPE",
        text="TEXT",
    ),
    "duckdb": Dialect("duckdb", "DOUBLE", "c45spark_source", f"{ROW}.*"),
}


def dialect_named(name: str) -> Dialect:
    dialect = _DIALECTS.get(str(name).lower().replace("postgresql", "postgres"))
    if dialect is None:
        raise InputError(f"dialect must be one of {', '.join(_DIALECTS)}, not {name!r}.")
    return dialect
