"""People type files. A cell in another case or width, or with a final period, is its value."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

from .._schema.columns import folded

_FEW, _FEW_SHARE = 3, 0.1
_SHORTEST_WORD, _SHORT_WORDS = 3, ("no", "ok")


def normalised(text: str) -> str:
    """In the usual width, and without a final period."""
    return unicodedata.normalize("NFKC", text).removesuffix(".")


def _key(text: str) -> str:
    """What all spellings of a value share. In a short code, the case may be the meaning."""
    key = folded(normalised(text))
    return key if len(key) >= _SHORTEST_WORD or key in _SHORT_WORDS else normalised(text)


def of_few_cells(counts: Mapping[str, int]) -> dict[str, str]:
    """For each rare spelling in a column, the usual one."""
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[_key(text)].append(text)
    found: dict[str, str] = {}
    for usual, *others in groups.values():
        most = min(counts[usual] / 2, max(_FEW, _FEW_SHARE * counts[usual]))
        found |= {text: usual for text in others if counts[text] <= most}
    return found


class KnownSpellings:
    """A model's values of one column."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = set(values)
        self._by_key = defaultdict[str, list[str]](list)
        for value in self._values:
            self._by_key[_key(value)].append(value)

    def of(self, texts: Iterable[str]) -> dict[str, str]:
        """For each text that can only be another spelling of one known value, that value."""
        candidates = (
            (text, self._by_key.get(_key(text), [])) for text in set(texts) - self._values
        )
        return {text: values[0] for text, values in candidates if len(values) == 1}
