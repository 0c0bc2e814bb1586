"""Deciding a column's form from its findings. What is ambiguous is refused, never guessed."""

from collections.abc import Iterable

from .._errors import InputError, warn
from .._model import schema
from . import forms
from .forms import Form
from .options import ReadOptions
from .survey import Findings

_BY_KIND = {
    schema.BOOLEAN: (forms.BOOLEAN,),
    schema.NUMBER: forms.NUMBERS,
    schema.CODE: forms.NUMBERS,
}
_BY_WORD = {".": forms.POINT, ",": forms.COMMA, "dmy": forms.DAY_FIRST, "mdy": forms.MONTH_FIRST}
_OPPOSITE = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}
_FEW_STRAYS, _FEW_STRAYS_SHARE = 3, 0.1
_BEFORE_A_POINT = {"$", "£", "¥", "₹"}  # Where these are written, a comma parts thousands.


class Chooser:
    """A flag settles a doubt first, then the file's other columns, then the training file."""

    def __init__(self, options: ReadOptions, findings: Iterable[Findings]) -> None:
        self._given, self._remembered, findings = options.given, options.remembered, list(findings)
        self._proven = {
            word
            for word, other in _OPPOSITE.items()
            for found in findings
            if found.all_are(_BY_WORD[word]) and not found.all_are(_BY_WORD[other])
        }
        given = filter(None, (self._given.decimal, self._given.date_order))
        self._ruled_out = {_BY_WORD[_OPPOSITE[word]] for word in given}

    @property
    def decimal(self) -> str | None:
        return self._given.decimal or self._only_proven(".", ",")

    @property
    def date_order(self) -> str | None:
        return self._given.date_order or self._only_proven("dmy", "mdy")

    def for_kind(self, name: str, kind: str, found: Findings) -> Form:
        """The column's kind is known, from a model, a flag or a declaration."""
        best = self._commonest(_BY_KIND.get(kind, forms.DATES), found)
        if not found.all_are(best):
            has_unit = kind == schema.NUMBER and found.counts[forms.WITH_UNIT]
            raise InputError(
                f"The column {name!r} must hold a {best.description}, "
                f"but has {found.example(best, False)!r}. "
                "Fix the file, or name texts that mean a missing value with --missing."
                + " --number-cols reads numbers that have a unit."
                * bool(has_unit)
            )
        if len(found.units) > 1:
            raise InputError(
                f"The numbers in {name!r} have different units: "
                f"{', '.join(sorted(found.units)[:5])}. Convert them to one."
            )
        return self._settled(name, best, found)

    def guess(self, name: str, found: Findings) -> Form | None:
        """None for text."""
        best = self._commonest((*forms.NUMBERS, forms.BOOLEAN, *forms.DATES), found)
        if found.counts[forms.CODE_LIKE]:
            return None
        if found.all_are(best):
            return self._settled(name, best, found)
        strays = found.filled - found.counts[best]
        if strays < found.counts[best]:
            _report_strays(name, best, found, strays)
        for form, remedy in (
            (forms.WITH_UNIT, "--number-cols reads them as numbers."),
            (forms.OTHER_DATE, "Save them as ISO dates."),
        ):
            if 2 * found.counts[form] > found.filled:
                warn(
                    f"The column {name!r} is read as text, but seems to hold {form.description}, "
                    f"such as {found.example(form, True)!r}. {remedy}"
                )
        return None

    def _only_proven(self, *words: str) -> str | None:
        proven = self._proven.intersection(words)
        return proven.pop() if len(proven) == 1 else None

    def _commonest(self, candidates: Iterable[Form], found: Findings) -> Form:
        allowed = (form for form in candidates if form not in self._ruled_out)
        return max(allowed, key=found.counts.__getitem__)

    def _settled(self, name: str, form: Form, found: Findings) -> Form:
        """The form, unless another fits all values too and reads them differently."""
        if form == forms.DAY_FIRST and found.all_are(forms.MONTH_FIRST):
            if order := self._given.date_order or self._remembered.date_order:
                return _BY_WORD[self.date_order or order]
            raise InputError(
                f"The dates in {name!r}, such as {found.example(form, True)!r}, are ambiguous: "
                "the day or the month may come first. "
                "Say which with --date-order dmy or --date-order mdy."
            )
        if form != forms.POINT or not found.all_are(forms.COMMA) or self._given.decimal:
            return form
        commas, points = found.counts[forms.WITH_COMMA], found.counts[forms.WITH_POINT]
        has_decimal_commas = "," in self._proven
        if commas and not points and has_decimal_commas:
            return forms.COMMA
        if self._remembered.decimal and self.decimal in (None, self._remembered.decimal):
            return _BY_WORD[self._remembered.decimal]
        if (commas and not found.units & _BEFORE_A_POINT) or (points and has_decimal_commas):
            example = found.example(forms.WITH_COMMA if commas else forms.WITH_POINT, True)
            raise InputError(
                f"The numbers in {name!r}, such as {example!r}, are ambiguous: the mark may "
                "separate decimals or thousands. "
                "Name the decimal mark with --decimal . or --decimal ,"
            )
        return form


def could_be_numbers(found: Findings) -> bool:
    """Whether --number-cols would read a column of text."""
    numbers = max(found.counts[form] for form in forms.NUMBERS)
    return 0 < found.filled <= numbers + found.counts[forms.WITH_UNIT]


def _report_strays(name: str, best: Form, found: Findings, strays: int) -> None:
    message = (
        f"The column {name!r} mostly holds a {best.description}, but {strays:,} of its "
        f"{found.filled:,} values do not, such as {found.example(best, False)!r}."
    )
    if strays <= max(_FEW_STRAYS, _FEW_STRAYS_SHARE * found.filled):
        raise InputError(
            f"{message} Fix them, name texts that mean a missing value with --missing, or "
            "read the column as text with --text-cols."
            + " --number-cols reads numbers that have a unit."
            * could_be_numbers(found)
        )
    warn(f"{message} It is read as text; if those mean a missing value, use --missing.")
