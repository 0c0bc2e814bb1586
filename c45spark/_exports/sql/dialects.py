"""What may differ between databases. SQLGlot quotes names.

A literal here means the same under any settings of the session.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

import sqlglot
from sqlglot import exp

from ..._errors import InputError
from ..._schema.columns import DATE, TIMESTAMP, Value

Layer = dict[str, str]  # The columns that one step of the query works out, by name.
_GROUP = 8


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    # The shape of the query.
    pack: str = ""  # The row of the table {} as one value, if the database has such a thing.
    unpack: str = "{row}.*"  # The table's columns, without the {helpers}.
    fence: str = ""  # stops the planner from copying a subquery's expressions to each use
    large: str = "{}"  # how to write a large expression
    brackets: str = "COALESCE({})"  # At a plain bracket, Spark looks ahead to the closing one.
    with_key: str = ""  # A {case} on the {name} of a {key}, if the key should not stand in it.
    longest_part: float = math.inf  # A longer expression becomes a column of its own.
    # Names.
    ignores_case: bool = False  # Even in quotes.
    name_marks: str | None = None  # What a column's name may have besides letters. None is all.
    quotes_paths: bool = False  # One pair of quotes goes around all the parts of a table's name.
    # Numbers.
    double: str = "DOUBLE"
    whole: str = "INT"
    finite: str = ""  # A double, if an exponent does not make it one.
    not_nan: str = "NULLIF({0}, {nan})"
    is_single: str = "TYPEOF({}) IN ('float', 'FLOAT')"  # Empty if there are no 32-bit floats.
    through_text: str = "CAST(CAST({0} AS STRING) AS DOUBLE)"
    # Texts.
    by_code: str = r"[\\\x00-\x1f]"  # Characters that text in quotes cannot safely hold.
    character: str = "CHR({})"
    text: str = "CAST({} AS STRING)"
    exact_text: str = '(CAST({} AS TEXT) COLLATE "C")'  # Text without its column's collation.
    nfc: str = "{}"  # Text in Unicode's composed form.
    number_text: str = "{}"  # A number's text, as a cast takes it.
    matches: str = "REGEXP_LIKE({}, {})"
    group: str = "REGEXP_EXTRACT({0}, {1}, {2})"  # Of a text, by a pattern and the group's number.
    bare_group: str = "(?:"  # It opens a group that is not wanted.
    every_match: str = ""  # For REGEXP_REPLACE.
    # Times.
    local_timestamp: str = "TIMESTAMP"
    timestamp: str = "TIMESTAMPTZ"
    whole_microseconds: str = "{0}"  # A time of the type {1}, without its nanoseconds.
    finer_digits: int = 0  # Those past the microseconds, which `whole_microseconds` leaves.
    seconds: str = "EXTRACT(EPOCH FROM {0})"  # Of a duration or a time of day.
    has_durations: bool = True  # If not, it has only times of day.
    days: str = "(MAKE_DATE({}, {}, {}) - DATE '1970-01-01')"  # An error if there is no such date.
    # The database's limits.
    longest_name: float = math.inf  # in bytes
    longest_query: float = math.inf  # in bytes
    longest_list: float = math.inf
    most_columns: float = math.inf
    # Of one query.
    prefix: str = ""  # Of the query's own names. No column's name starts with it.
    mark: str = ""  # The same, for helper columns that stand beside the table's own.
    parts: Layer = field(default_factory=dict)  # What `short` has taken out of expressions.

    @property
    def source(self) -> str:
        """What the query calls the table."""
        return f"{self.prefix}source"

    @property
    def is_cut_up(self) -> bool:
        return math.isfinite(self.longest_part)

    def helper(self, name: str) -> str:
        return self.mark + name

    def stand_in(self, name: str) -> str:
        """What tests call the table's column. The second mark sets it apart from any helper."""
        return self.identifier(2 * self.mark + name)

    def column_name(self, name: str) -> str:
        """With an underscore for each character that the database does not allow."""
        if self.name_marks is None:
            return name
        return "".join(
            each
            if each in self.name_marks
            or unicodedata.category(each).startswith(("L", "M", "N", "Pc", "Pd", "Zs"))
            else "_"
            for each in name
        )

    def identifier(self, name: str) -> str:
        if self.name == "spark" and "${" in name:
            raise InputError(f"Spark SQL would fill in a variable in the name {name!r}. Rename it.")
        return self._quoted(self.column_name(name))

    def _quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def table(self, name: str) -> str:
        """A name as the database spells it. Anything else is taken as one quoted name."""
        if self.quotes_paths:
            if not name or re.search(r"[\\\x00-\x1f]", name):
                raise InputError(f"No table in {self.title} can have the name {name!r}.")
            return self._quoted(name.strip().replace("`", ""))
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
        if self.finite:
            return self.finite.format(text)
        return text if "e" in text else f"{text}e0"

    def without_nan(self, number: str) -> str:
        """A column of numbers as doubles, with NULL for NaN."""
        return self.not_nan.format(f"CAST({number} AS {self.double})", nan=self.number(math.nan))

    def as_decimal(self, number: str) -> str:
        """As `without_nan`, but a 32-bit float becomes its shortest decimal."""
        if not self.is_single:
            return self.without_nan(number)
        shortest = self.through_text.format(number)
        if self.name == "postgres":  # With extra_float_digits = 0, its text has only six digits.
            seven, eight, nine = (
                f"TO_CHAR({number}::FLOAT8, '9.{'9' * places}EEEE')::FLOAT8" for places in (6, 7, 8)
            )
            exact = (f"WHEN {each}::REAL THEN {each}" for each in (shortest, seven, eight))
            shortest = f"CASE {number} {' '.join(exact)} ELSE {nine} END"
        chosen = f"CASE WHEN {self.is_single.format(number)} THEN {shortest} ELSE {number} END"
        return self.without_nan(chosen)

    def literal(self, value: Value) -> str:
        if isinstance(value, float):
            return self.number(value)
        if not isinstance(value, str):
            return str(value).upper()
        terms = []
        for place, part in enumerate(re.split(f"({self.by_code})", value)):
            if place % 2:
                terms.append(self.character.format(ord(part)))
            elif part:
                terms.append("'" + part.replace("'", "''") + "'")
        return self.joined(terms, " || ") or "''"

    def literals(self, values: Iterable[Value]) -> str:
        listed = list(map(self.literal, values))
        if len(listed) > self.longest_list:
            raise InputError(
                f"The model lists {len(listed):,} values of one column, and the limit of "
                f"{self.title} is {self.longest_list:,}. Train with maxCategories, or use "
                "transform."
            )
        return ", ".join(listed)

    def folded(self, source: str) -> str:
        """Text whatever its case, spaces and final period, as far as the database can tell."""
        text = self.exact_text.format(self.nfc.format(f"LOWER({self.text.format(source)})"))
        unwanted = self.literal("[ \t\r\n\u00a0\u3000]|[.] *$")
        return f"REGEXP_REPLACE({text}, {unwanted}, ''{self.every_match})"

    def time_type(self, kind: str) -> str:
        return self.timestamp if kind == TIMESTAMP else self.local_timestamp

    def moment(self, value: object, kind: str, at_end: bool = True) -> str:
        """A date, or one end of a microsecond."""
        if kind == DATE:
            return f"DATE '{value}'"
        assert isinstance(value, datetime)
        # Few databases take the seconds of an old offset, so the time moves by those.
        if (offset := value.utcoffset()) and (seconds := offset % timedelta(minutes=1)):
            rounded_up = offset + timedelta(minutes=1) - seconds
            value = (value + (rounded_up - offset)).replace(tzinfo=timezone(rounded_up))
        text = str(value)
        if at_end and self.finer_digits:
            text = value.isoformat(" ", "microseconds")
            text = re.sub(r"(?<=\.\d{6})", "9" * self.finer_digits, text)
        return f"CAST('{text}' AS {self.time_type(kind)})"

    def short(self, expression: str) -> str:
        """The expression, or the name of a column for it if it is long."""
        if len(expression) <= self.longest_part:
            return expression
        name = f"{self.prefix}part{len(self.parts)}"
        self.parts[name] = expression
        return name

    def joined(self, terms: list[str], operator: str, brackets: str = "") -> str:
        """In groups, so that a long list does not become a deep expression."""
        terms, brackets = list(map(self.short, terms)), brackets or self.brackets
        while len(terms) > _GROUP:
            groups = (terms[first : first + _GROUP] for first in range(0, len(terms), _GROUP))
            terms = [
                self.short(brackets.format(operator.join(group))) if group[1:] else group[0]
                for group in groups
            ]
        return operator.join(terms)

    def case(
        self, whens: Iterable[tuple[str, str]], other: str = "", key: str = "", line: str = ""
    ) -> str:
        """A CASE, of which only the last result may be NULL. `line` starts each of its lines."""
        lines = [f"WHEN {test} THEN {self.short(result)}" for test, result in whens]
        lines += [f"ELSE {self.short(other)}"] if other else []
        runs: list[list[str]] = [[]]
        length = 0
        for each in lines:
            if length > self.longest_part and each.startswith("WHEN"):
                runs.append([])
                length = 0
            runs[-1].append(each)
            length += len(each)
        start, between = f"CASE {key}".strip(), f"{line}  " if line else " "
        cases = [f"{between.join([start, *run])}{line or ' '}END" for run in runs]
        return f"COALESCE({self.joined(cases, ', ', 'COALESCE({})')})" if runs[1:] else cases[0]
