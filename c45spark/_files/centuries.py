"""Which hundred years the years of two digits stand for. Today's date plays no part."""

import shlex
from itertools import pairwise

from .._errors import InputError

_DISPUTED = range(30, 69)  # Programs agree that 29 is 2029, and that 69 is 1969.
_EARLIEST_START, _LATEST_START = 1900, 1969
_CLEAR_RUN = 10


def first_year_around(earliest: int, latest: int) -> int:
    """Later files may go beyond these years, so there is room on both sides."""
    return min((earliest + latest) // 2 - 49, max(_LATEST_START, latest - 99))


def first_year_of(name: str, short_years: set[int], usual: int) -> int:
    """A column's dates lie together, so its hundred years start in a long run of absent ones."""

    def around(first: int) -> int:
        years = [(year - first) % 100 + first for year in short_years]
        return first_year_around(min(years), max(years))

    is_in_one_century = len({year < usual % 100 for year in short_years}) == 1
    if is_in_one_century or short_years.isdisjoint(_DISPUTED):
        return around(usual)
    ends = sorted(year + 1900 for year in short_years if year + 1900 <= _LATEST_START)
    # All starts in one run give the same dates.
    runs = [
        range(low + 1, high + 1)
        for low, high in pairwise([_EARLIEST_START - 1, *ends, _LATEST_START])
    ]
    longest, second, *_ = sorted(runs, key=len, reverse=True)
    if len(longest) >= _CLEAR_RUN and (usual in longest or len(longest) >= 2 * len(second)):
        return around(longest[-1])
    raise InputError(
        f"The years in {name!r} have two digits, and their century is ambiguous. Name the "
        f"earliest year that they may stand for, as in --first-year {shlex.quote(f'{name}=1925')}."
    )
