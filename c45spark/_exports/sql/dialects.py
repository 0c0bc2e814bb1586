"""What differs between databases. SQLGlot quotes names.

A literal here means the same under any settings of the session.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import sqlglot
from sqlglot import exp

from ..._errors import InputError
from ..._schema.columns import DATE, TIMESTAMP, Value


@dataclass(frozen=True)
class Dialect:
    name: str
    double: str
    pack: str  # the row of the table {} as one value
    unpack: str = "{}.*"
    prefix: str = ""  # Of the query's own names. No column's name starts with it.
    by_code: str = r"[\\\x00-\x1f]"  # Characters that text in quotes cannot safely hold.
    local_timestamp: str = "TIMESTAMP"
    timestamp: str = "TIMESTAMPTZ"
    fence: str = ""  # stops the planner from copying a subquery's expressions to each use
    large: str = "{}"  # how to write a large expression
    whole_microseconds: str = "{0}"  # A time of the type {1}, without its nanoseconds.
    exact_text: str = '(CAST({} AS TEXT) COLLATE "C")'  # Text without its column's collation.
    is_single: str = "TYPEOF({}) IN ('float', 'FLOAT')"
    text: str = "STRING"
    seconds: str = "EXTRACT(EPOCH FROM {})"  # Of a duration.
    days: str = "({} - DATE '1970-01-01')"  # Of a date.
    matches: str = "REGEXP_MATCHES({}, {})"
    first_group: str = "REGEXP_EXTRACT({}, {}, 1)"
    every_match: str = ", 'g'"  # For REGEXP_REPLACE.
    by_key: str = "CASE {key} {cases} ELSE {other} END"
    nfc: str = "{}"  # Text in Unicode's composed form.
    longest_name: float = math.inf  # in bytes

    @property
    def source(self) -> str:
        """What the query calls the table."""
        return f"{self.prefix}source"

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
        if self.name == "spark":  # A setting makes even 1e0 a decimal.
            return f"{text}D"
        return text if "e" in text else f"{text}e0"

    def without_nan(self, number: str) -> str:
        """A column of numbers as doubles, with NULL for NaN. NaN equals itself in all three."""
        return f"NULLIF(CAST({number} AS {self.double}), {self.number(math.nan)})"

    def as_decimal(self, number: str) -> str:
        """As `without_nan`, but a 32-bit float becomes its shortest decimal."""
        shortest = self.through_text(number)
        if self.name == "postgres":  # With extra_float_digits = 0, its text has only six digits.
            seven, eight, nine = (
                f"TO_CHAR({number}::FLOAT8, '9.{'9' * places}EEEE')::FLOAT8" for places in (6, 7, 8)
            )
            exact = (f"WHEN {each}::REAL THEN {each}" for each in (shortest, seven, eight))
            shortest = f"CASE {number} {' '.join(exact)} ELSE {nine} END"
        chosen = f"CASE WHEN {self.is_single.format(number)} THEN {shortest} ELSE {number} END"
        return self.without_nan(chosen)

    def through_text(self, number: str) -> str:
        return f"CAST(CAST({number} AS {self.text}) AS {self.double})"

    def literal(self, value: Value) -> str:
        if isinstance(value, float):
            return self.number(value)
        if not isinstance(value, str):
            return str(value).upper()
        terms = []
        for place, part in enumerate(re.split(f"({self.by_code})", value)):
            if place % 2:
                terms.append(f"CHR({ord(part)})")
            elif part:
                terms.append("'" + part.replace("'", "''") + "'")
        return joined(terms, " || ") or "''"

    def literals(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.literal, values))

    def folded(self, source: str) -> str:
        """Text whatever its case, spaces and final period, as far as the database can tell."""
        text = self.exact_text.format(self.nfc.format(f"LOWER(CAST({source} AS {self.text}))"))
        unwanted = self.literal("[ \t\r\n\u00a0\u3000]|[.] *$")
        return f"REGEXP_REPLACE({text}, {unwanted}, ''{self.every_match})"

    def time_type(self, kind: str) -> str:
        return self.timestamp if kind == TIMESTAMP else self.local_timestamp

    def moment(self, value: object, kind: str) -> str:
        if kind == DATE:
            return f"DATE '{value}'"
        assert isinstance(value, datetime)
        return f"CAST('{value}' AS {self.time_type(kind)})"


_DIALECTS = {
    "spark": Dialect(
        "spark",
        "DOUBLE",
        "STRUCT({}.*)",
        by_code=r"['\\\x00-\x1f]|\$(?=\{)",  # It would fill in ${name}, even in quotes.
        local_timestamp="TIMESTAMP_NTZ",
        timestamp="TIMESTAMP_LTZ",
        exact_text="CAST({} AS STRING)",
        seconds="CAST(CAST({} AS INTERVAL DAY TO SECOND) AS DECIMAL(24, 6))",
        days="UNIX_DATE({})",
        matches="REGEXP_LIKE({}, {})",
        every_match="",
        # In a plain CASE, Spark would work out the key again for each branch.
        by_key=(
            "TRANSFORM(ARRAY({key}), {prefix}key -> CASE {prefix}key {cases} ELSE {other} END)[0]"
        ),
        # Spark interprets this lambda. Generating Java for a large tree would exhaust its heap.
        large="ZIP_WITH(ARRAY(0), ARRAY(0), ({prefix}left, {prefix}right) -> {})[0]",
    ),
    "postgres": Dialect(
        "postgres",
        "FLOAT8",
        "CAST({}.* AS RECORD)",
        unpack="({}).*",
        fence=" OFFSET 0",
        longest_name=63,
        is_single="PG_TYPEOF({}) = 'real'::REGTYPE",
        text="TEXT",
        matches="({} ~ {})",
        first_group="(REGEXP_MATCH({}, {}))[1]",
    ),
    "duckdb": Dialect(
        "duckdb",
        "DOUBLE",
        "STRUCT_PACK(*COLUMNS({}.*))",
        nfc="NFC_NORMALIZE({})",
        # Its cast rounds to the nearest microsecond.
        whole_microseconds="({0}::{1} - TO_MICROSECONDS(({0}::{1} > {0})::INT))",
    ),
}


def dialect_named(name: str) -> Dialect:
    dialect = _DIALECTS.get(str(name).lower().replace("postgresql", "postgres"))
    if dialect is None:
        raise InputError(f"dialect must be one of {', '.join(_DIALECTS)}, not {name!r}.")
    return dialect


def joined(terms: list[str], operator: str) -> str:
    """Grouped by eights, so that a long list does not become a deep expression.

    COALESCE stands in for brackets, on which Spark's parser looks ahead to the closing one.
    """
    while len(terms) > 8:
        groups = (terms[first : first + 8] for first in range(0, len(terms), 8))
        terms = [f"COALESCE({operator.join(group)})" for group in groups]
    return operator.join(terms)
