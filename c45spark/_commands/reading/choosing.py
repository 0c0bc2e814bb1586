"""Deciding a column's form from its findings. What is ambiguous is refused, never guessed."""

from dataclasses import dataclass

from ..._errors import InputError, warn
from ..._files import forms
from ..._files.forms import Form
from ..._files.survey import Findings
from ..._model import schema

_NUMBERS = (forms.WHOLE, forms.POINT, forms.COMMA)
_DATES = (forms.YEAR_FIRST, forms.DAY_FIRST, forms.MONTH_FIRST)
_BY_KIND = {schema.BOOLEAN: (forms.BOOLEAN,), schema.NUMBER: _NUMBERS, schema.CODE: _NUMBERS}
_FEW_STRAYS, _FEW_STRAYS_SHARE = 3, 0.1


@dataclass(frozen=True)
class Conventions:
    """What the flags, or else the file's other columns, say."""

    decimal: str | None
    date_order: str | None
    has_decimal_commas: bool

    def allow(self, form: Form) -> bool:
        ruled_out = {
            ".": forms.COMMA,
            ",": forms.POINT,
            "dmy": forms.MONTH_FIRST,
            "mdy": forms.DAY_FIRST,
        }
        return form not in (ruled_out.get(self.decimal or ""), ruled_out.get(self.date_order or ""))


def proves_decimal_commas(found: Findings) -> bool:
    return found.all_are(forms.COMMA) and not found.all_are(forms.POINT)


def form_for_kind(name: str, kind: str, found: Findings, conventions: Conventions) -> Form:
    """The column's kind is known, from a model or a declaration."""
    candidates = list(filter(conventions.allow, _BY_KIND.get(kind, _DATES)))
    best = max(candidates, key=found.count)
    if not found.all_are(best):
        raise InputError(
            f"The column {name!r} must hold a {best.description}, "
            f"but has {found.example(best, False)!r}. "
            "Fix the file, or name texts that mean a missing value with --missing."
        )
    return _settled(name, best, found, conventions)


def guess_form(name: str, found: Findings, conventions: Conventions) -> Form | None:
    """None for text."""
    best = max(filter(conventions.allow, (*_NUMBERS, forms.BOOLEAN, *_DATES)), key=found.count)
    if found.count(forms.CODE_LIKE):
        return None
    if found.all_are(best):
        return _settled(name, best, found, conventions)
    strays = found.filled - found.count(best)
    if strays < found.count(best):
        message = (
            f"The column {name!r} mostly holds a {best.description}, but {strays:,} of its "
            f"{found.filled:,} values do not, such as {found.example(best, False)!r}."
        )
        if strays <= max(_FEW_STRAYS, _FEW_STRAYS_SHARE * found.filled):
            raise InputError(
                f"{message} Fix them, name texts that mean a missing value with --missing, or "
                "read the column as text with --text-cols."
            )
        warn(f"{message} It is read as text; if those mean a missing value, use --missing.")
    elif 2 * found.count(forms.NEARLY) > found.filled:
        warn(
            f"The column {name!r} is read as text, but seems to hold {forms.NEARLY.description}, "
            f"such as {found.example(forms.NEARLY, True)!r}. "
            "Save them as plain numbers or ISO dates."
        )
    return None


def _settled(name: str, form: Form, found: Findings, conventions: Conventions) -> Form:
    """The form, unless another fits all values too and reads them differently."""
    if form is forms.DAY_FIRST and found.all_are(forms.MONTH_FIRST) and not conventions.date_order:
        raise InputError(
            f"The dates in {name!r}, such as {found.example(form, True)!r}, are ambiguous: the day "
            "or the month may come first. Say which with --date-order dmy or --date-order mdy."
        )
    if form is not forms.POINT or not found.all_are(forms.COMMA) or conventions.decimal:
        return form
    commas, points = found.count(forms.WITH_COMMA), found.count(forms.WITH_POINT)
    if commas and not points and conventions.has_decimal_commas:
        return forms.COMMA
    if commas or (points and conventions.has_decimal_commas):
        example = found.example(forms.WITH_COMMA if commas else forms.WITH_POINT, True)
        raise InputError(
            f"The numbers in {name!r}, such as {example!r}, are ambiguous: the mark may separate "
            "decimals or thousands. Name the decimal mark with --decimal . or --decimal ,"
        )
    return form
