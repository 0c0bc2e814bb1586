"""Scoring one row from a model's plain tables. Every exported module holds a copy of this code.

It imports nothing at the start, so that a new process is ready at once.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Values = dict[str, Any]

UNSEEN = object()  # In place of a category that training never saw. A missing value is None.
SHARED = -1  # In place of a node: the row takes every branch, in part.
_MICROSECONDS_A_DAY = 86_400_000_000
_EPOCH_DAY = 719_163  # The ordinal of 1 January 1970.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _number(value: Any) -> Any:
    """A 32-bit float counts as the decimal that it prints as, and so does a Decimal."""
    if isinstance(value, (str, bytes, bool)):
        raise TypeError
    if type(value).__name__ == "float16":  # It is widened to 32 bits, as in a table.
        return _shortest_decimal(float(value))
    return value if isinstance(value, (int, float)) else float(str(value))


def _in_32_bits(number: float) -> float:
    from array import array

    return array("f", [number])[0]


def _shortest_decimal(number: float) -> float:
    """Of the number once it is rounded to 32 bits."""
    single = _in_32_bits(number)
    decimals = (float(f"{single:.{digits}g}") for digits in range(6, 10))
    return next((each for each in decimals if _in_32_bits(each) == single), single)


def _seconds(value: Any) -> float:
    if type(value).__name__ == "timedelta64":
        microseconds, rest = divmod(value, type(value)(1, "us"))
        return _in_seconds(int(microseconds), int(rest // type(value)(1, "ns")))
    if hasattr(value, "total_seconds"):  # In pandas, that method drops nanoseconds.
        microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return _in_seconds(microseconds, getattr(value, "nanoseconds", 0))
    if hasattr(value, "microsecond"):  # A time of day counts from midnight.
        return _microseconds_of_day(value) / 1e6
    return float(_number(value))


def _in_seconds(microseconds: int, nanoseconds: int) -> float:
    """Rounded as in a table."""
    return (microseconds * 1000 + nanoseconds) / 1e9 if nanoseconds else microseconds / 1e6


def _microseconds_of_day(clock: Any) -> int:
    return int(((clock.hour * 60 + clock.minute) * 60 + clock.second) * 10**6 + clock.microsecond)


def _moment(value: Any, kind: str, zone: str | int) -> float:
    """Days or microseconds from 1970. `zone` is a name, or an offset in seconds."""
    from datetime import datetime, timedelta

    if type(value).__name__ == "Period":
        value = value.start_time
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    days = moment.toordinal() - _EPOCH_DAY
    if kind == "date":
        return float(days)
    microseconds = days * _MICROSECONDS_A_DAY + _microseconds_of_day(moment)
    if kind == "local timestamp":
        return float(microseconds)
    offset = moment.utcoffset()
    if offset is None and isinstance(zone, str):
        from zoneinfo import ZoneInfo

        offset = ZoneInfo(zone).utcoffset(moment.replace(fold=0))
    if offset is None:
        offset = timedelta(seconds=int(zone))
    return float(microseconds - offset // timedelta(microseconds=1))


def _folded(text: str) -> str:
    """The text whatever its case, spaces, Unicode form and final period."""
    from unicodedata import normalize

    return "".join(normalize("NFKC", text).casefold().split()).removesuffix(".")


def _from_text(text: str, notation: Mapping[str, Any]) -> Any:
    """A number, or a date as ISO text. None for a gap. A text of another form stays as it is."""
    import re
    from unicodedata import normalize

    text = text.strip().strip("\ufeff\x1a")
    if text.lower() in notation["gaps"]:
        return None
    spellings = (text, normalize("NFKC", text).removesuffix("."))
    found = next(
        filter(None, (re.fullmatch(notation["pattern"], each, re.ASCII) for each in spellings)),
        None,
    )
    if found is None:
        return text
    if "replacements" in notation:
        digits = found[0]
        for old, new in notation["replacements"]:
            digits = digits.replace(old, new)
        return float(digits)
    parts = dict.fromkeys(("H", "M", "S", "half", "zone"), "0")
    parts |= {name: part or "0" for name, part in found.groupdict().items()}
    if "first_year" in notation:
        return _as_iso(parts, notation["first_year"])
    return ((int(parts["d"]) * 24 + int(parts["H"])) * 60 + int(parts["M"])) * 60 + float(
        parts["S"]
    )


def _as_iso(parts: Mapping[str, str], first_year: int) -> str:
    year, month, hour = int(parts["y"]), parts["m"], int(parts["H"])
    if len(parts["y"]) == 2:
        year = (year - first_year) % 100 + first_year
    if not month.isdigit():
        month = str(_MONTHS.index(month[:3].lower()) + 1)
    if parts["half"] != "0":
        hour = hour % 12 + (12 if parts["half"] in "Pp" else 0)
    clock = f"{hour:02}:{parts['M']:0>2}:{parts['S'][:9]:0>2}"
    if parts["zone"] != "0":
        clock += f"{'-' if parts['sign'] == '-' else '+'}{parts['h']:0>2}:{parts['n']:0>2}"
    return f"{year:04}-{month:0>2}-{parts.get('d', '1'):0>2}T{clock}"


class ColumnReader:
    """Turns a cell into a number, a known category, UNSEEN or None."""

    def __init__(self, column: Mapping[str, Any]) -> None:
        self.name, self.kind, self._zone = column["name"], column["kind"], column.get("zone", 0)
        self.slot, self._slot_values = column.get("slot"), column.get("slot_values")
        self.takes_text = self.kind == "text" or "notation" in column
        self._categories = frozenset(column["categories"]) if "categories" in column else None
        self._aliases = column.get("aliases", {})
        self._missing_codes = frozenset(column.get("missing_codes", ()))
        self._notation, self._other = column.get("notation"), column.get("other", UNSEEN)
        self._takes_whole_numbers = column.get("takes_whole_numbers", False)
        self._matches_near_misses = column.get("matches", False)
        self._by_folded: dict[str, list[str]] = {}

    def read(self, cell: Any) -> Any:
        kind = self.kind
        if kind == "number" and type(cell) is float:  # The commonest case comes first.
            return cell if cell == cell and cell not in self._missing_codes else None
        try:
            plain = (
                _from_text(cell, self._notation)
                if self._notation and isinstance(cell, str)
                else cell
            )
            if _is_missing(plain):
                return None
            value = self._value(plain)
        except (TypeError, ValueError):
            raise ValueError(f"{self.name!r} must be a {kind}, not {cell!r}.") from None
        if value in self._missing_codes:
            return None
        return (
            value
            if self._categories is None or value in self._categories
            else self._unlisted(value)
        )

    def _unlisted(self, value: Any) -> Any:
        """A near miss of one known text is that text."""
        if not (self._matches_near_misses and isinstance(value, str)):
            return self._other
        if not self._by_folded:
            by_folded: dict[str, list[str]] = {}
            for text in self._categories or ():
                by_folded.setdefault(_folded(text), []).append(text)
            self._by_folded = by_folded
        known = self._by_folded.get(_folded(value), [])
        return known[0] if len(known) == 1 else self._other

    def _value(self, cell: Any) -> Any:
        kind = self.kind
        if self._slot_values:
            return self._slot_values[int(cell)] if cell in range(len(self._slot_values)) else cell
        if kind == "text":
            is_code = self._takes_whole_numbers and str(cell).isdecimal()
            if not (
                isinstance(cell, str) or is_code or type(cell).__name__ in ("Interval", "Period")
            ):
                raise TypeError
            text = cell if isinstance(cell, str) else str(cell)
            return self._aliases.get(text, text)
        if kind == "number":
            return float(_number(cell))
        if kind == "boolean":
            return (False, True)[(False, True).index(cell)]
        if kind == "code":
            number = _number(cell)
            return int(cell) if number % 1 == 0 else number
        if kind == "32-bit number":
            return _shortest_decimal(_number(cell))
        if kind == "32-bit code":
            return _in_32_bits(_number(cell))
        return _seconds(cell) if kind == "duration" else _moment(cell, kind, self._zone)


class PlainModel:
    """A tree is a list of nodes, and a node is [its estimates, its test or None].

    A test is [column, cuts, routes, other, unseen, missing, shares]. A number passes one child for
    each cut that it exceeds, and a category goes where `routes` says. Any other known
    value goes to `other`, which is the node itself where the row ends. `shares` has each child
    with its part of a row that is shared.

    A rule is [its estimates, its conditions, their words], and a condition is [column, above,
    up to, categories, whether the value must be outside them].
    """

    def __init__(self, tables: Mapping[str, Any]) -> None:
        self._tables, self.classes = tables, tables["classes"]
        self.readers = [ColumnReader(column) for column in tables["columns"]]

    def read(self, row: Mapping[str, Any]) -> Values:
        """The values of the tested columns."""
        vector = self._tables["vector"]
        try:
            if vector is None:
                return {each.name: each.read(row[each.name]) for each in self.readers}
            cells = row[vector["name"]]
        except KeyError as error:
            raise ValueError(
                f"The model needs the column {error}, which the row lacks. Add it, with None if "
                "its value is unknown."
            ) from None
        if cells is None:
            return {each.name: None for each in self.readers}
        if len(cells) != vector["size"]:
            raise ValueError(f"{vector['name']!r} must hold vectors of size {vector['size']}.")
        return {each.name: each.read(cells[each.slot]) for each in self.readers}

    def thresholds(self) -> set[float]:
        """Of all tests on numbers."""
        tests = (test for nodes in self._tables["trees"] for _, test in nodes if test)
        found = {cut for _, cuts, *_ in tests for cut in cuts}
        for _, conditions, _ in self._tables["rules"] or ():
            found.update(end for _, above, up_to, *_ in conditions for end in (above, up_to))
        return found - {None}

    def estimates(self, values: Values) -> list[float]:
        """The probability of each class, or the one predicted number."""
        tables = self._tables
        if tables["rules"]:
            return list(self._first_rule(values)[0])
        by_tree = [self.estimates_from(0, values, tree) for tree in range(len(tables["trees"]))]
        votes = _weighted_sum(tables["votes"], by_tree)
        return _calibrated(votes, *tables["calibration"]) if tables["calibration"] else votes

    def estimates_from(self, top: int, values: Values, tree: int = 0) -> list[float]:
        """Those that a row gets from a node on."""
        nodes, waiting, parts, found = self._tables["trees"][tree], [(top, 1.0)], [], []
        while waiting:
            node, part = waiting.pop()
            estimates, test = nodes[node]
            child = _child_for(test, values) if test else node
            if child == node:
                parts.append(part)
                found.append(estimates)
            elif child == SHARED:
                waiting += [(each, part * share) for each, share in test[-1]]
            else:
                waiting.append((child, part))
        return _weighted_sum(parts, found)

    def choice(self, probabilities: list[float]) -> int:
        """The index of the class of the greatest merit. The earliest wins a tie."""
        matrix = self._tables["merits"]
        merits = _weighted_sum(probabilities, matrix) if matrix else probabilities
        enough = max(merits) - self._tables["tie"]
        return next(index for index, merit in enumerate(merits) if merit >= enough)

    def prediction(self, estimates: list[float]) -> Any:
        return self.classes[self.choice(estimates)] if self.classes else estimates[0]

    def reasons(self, values: Values) -> list[str]:
        """A rule's conditions, or those steps in the trees that raised the estimate most."""
        if self._tables["rules"]:
            return list(self._first_rule(values)[2])
        table = self._tables["reasons"]
        column = table["column"]
        if column is None:
            column = self.choice(self.estimates(values))
        rises, is_shared = self._rises(values, str(column))
        totals = {name: sum(rise for rise, _ in rises[name]) for name in values if name in rises}
        has_one_path = len(self._tables["trees"]) == 1 and not is_shared
        found = []
        for name in sorted(totals, key=lambda name: -totals[name])[: table["most"]]:
            _, (_, _, own_text, _) = max(rises[name], key=lambda rise: rise[0])
            _, (_, _, _, merged_text) = rises[name][-1]
            text, words = merged_text if has_one_path else own_text, table["columns"][name]
            if values[name] is None or values[name] is UNSEEN:
                found.append(words["unknown" if values[name] is None else "unseen"])
            else:
                found.append(
                    words["values"][values[name]] if text is None else table["texts"][text]
                )
        return found

    def _rises(self, values: Values, column: str) -> tuple[dict[str, list[Any]], bool]:
        """By column, each step that raised the estimate, with its rise. And if the row is shared.

        A step is [its rise for a known value, for any other, its own text, its merged text].
        """
        tables, is_shared = self._tables, False
        rises: dict[str, list[Any]] = {}
        for number, nodes in enumerate(tables["trees"]):
            steps, waiting = tables["reasons"]["steps"][number], [(0, tables["votes"][number])]
            while waiting:
                node, part = waiting.pop()
                test = nodes[node][1]
                child = _child_for(test, values) if test else node
                if child == SHARED:
                    waiting += [(each, part * share) for each, share in test[-1]]
                    is_shared = True
                elif child != node:
                    waiting.append((child, part))
                    step, value = steps[child].get(column), values[test[0]]
                    rise = step and part * step[1 if value is None or value is UNSEEN else 0]
                    if rise:
                        rises.setdefault(test[0], []).append((rise, step))
        return rises, is_shared

    def _first_rule(self, values: Values) -> Any:
        """The last rule has no conditions."""
        rules = self._tables["rules"]
        return next(rule for rule in rules if all(_meets(each, values) for each in rule[1]))


def _child_for(test: Any, values: Values) -> Any:
    name, cuts, routes, other, unseen, missing, shares = test
    value = values[name]
    if value is None:
        return missing
    if routes is None:
        child = shares[0][0]
        for cut in cuts:
            child += value > cut
        return child
    return unseen if value is UNSEEN else routes.get(value, other)


def _meets(condition: Any, values: Values) -> bool:
    name, above, up_to, categories, is_negated = condition
    value = values[name]
    if value is None or value is UNSEEN:
        return False
    if categories is not None:
        return bool((value in categories) != is_negated)
    return bool((above is None or value > above) and (up_to is None or value <= up_to))


def _weighted_sum(weights: list[float], lists: list[list[float]]) -> list[float]:
    if weights == [1.0]:
        return list(lists[0])
    return [sum(map(float.__mul__, weights, column)) for column in zip(*lists)]  # noqa: B905


def _calibrated(
    votes: list[float], scores: list[list[float]], rates: list[list[float]]
) -> list[float]:
    """Each class's rate lies on straight lines through the points (score, rate)."""
    found = list(map(_on_lines, votes, scores, rates))
    return [1 - found[1], found[1]] if len(found) == 2 else [rate / sum(found) for rate in found]


def _on_lines(score: float, scores: list[float], rates: list[float]) -> float:
    end = sum(each <= score for each in scores)
    if end in (0, len(scores)):
        return rates[max(end - 1, 0)]
    slope = (rates[end] - rates[end - 1]) / (scores[end] - scores[end - 1])
    return rates[end - 1] + slope * (score - scores[end - 1])


def from_json(text: str) -> Any:
    """JSON's keys are text, so a mapping from categories comes as {"pairs": [...]}."""
    import json

    def decoded(found: dict[str, Any]) -> Any:
        return dict(found["pairs"]) if type(found.get("pairs")) is list else found

    return json.loads(text, object_hook=decoded)
