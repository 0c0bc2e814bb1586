"""People type tables. A cell in another case or width, or with a stray space, is its value."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

import numpy as np
import pyarrow as pa

from .._algorithm.jit import Array
from .._errors import InputError
from .columns import TEXT, Column, both_shown, folded

MATCH, REFUSE, KEEP = "match", "error", "keep"  # What handleInvalid does with a near miss.
_FEW, _FEW_SHARE = 3, 0.1
_SHORTEST_WORD, _SHORT_WORDS = 3, ("no", "ok")


def normalised(text: str) -> str:
    """In the usual width, and without a final period."""
    return unicodedata.normalize("NFKC", text).removesuffix(".")


def usual_spellings(rows: Mapping[str, float]) -> dict[str, str]:
    """For each rare or padded spelling in a training column, the usual one."""
    groups = defaultdict(list)
    for text in sorted(rows, key=lambda text: (-rows[text], text)):
        groups[_key(text)].append(text)
    found: dict[str, str] = {}
    for texts in (texts for texts in groups.values() if len(texts) > 1):
        found |= _within_group(texts, rows)
    return found


def spelled_alike(groups: Iterable[list[str]]) -> Iterator[tuple[str, str]]:
    """Pairs that are probably one value, from groups of texts that fold alike."""
    pairs = (pair for texts in groups for pair in combinations(texts, 2))
    return ((one, other) for one, other in pairs if _key(one) == _key(other))


def _key(text: str) -> str:
    """What all spellings of a value share. In a short code, the case may be the meaning."""
    key = folded(text)
    return key if len(key) >= _SHORTEST_WORD or key in _SHORT_WORDS else normalised(text.strip())


def _within_group(texts: list[str], rows: Mapping[str, float]) -> dict[str, str]:
    """`texts` come the commonest first. Padding never counts, since a file's reader trims it."""
    totals, commonest = Counter[str](), dict[str, str]()
    for text in texts:
        totals[text.strip()] += int(rows[text])
        commonest.setdefault(text.strip(), text)
    [(usual, usual_rows)] = totals.most_common(1)
    most = min(usual_rows / 2, max(_FEW, _FEW_SHARE * usual_rows))
    taken_for = {bare: commonest[usual if totals[bare] <= most else bare] for bare in totals}
    return {text: taken_for[text.strip()] for text in texts if taken_for[text.strip()] != text}


def near_misses(column: Column, texts: pa.Array, codes: Array, rule: str) -> dict[int, str]:
    """By a text's place, the known value that it is taken for. `codes` are the texts' own."""
    if column.kind != TEXT or rule == KEEP:
        return {}
    places, found = np.flatnonzero(codes == column.other_code), {}
    for place, text in zip(places.tolist(), texts.take(places).to_pylist(), strict=True):
        value = str(column.parse(text))
        known = column.by_folded.get(folded(value), [])
        if known and value not in known and rule == REFUSE:
            typed, trained = both_shown(value, known[0])
            raise InputError(
                f"{column.name!r} holds {typed} where training had {trained}: they differ only in "
                "case, spaces or Unicode form. Spell it as in training, or set handleInvalid "
                "(--handle-invalid) to 'match' or 'keep'."
            )
        if len(known) == 1 and known != [value]:
            found[place] = known[0]
    return found


def matched_codes(column: Column, texts: pa.Array, rule: str) -> tuple[Array, list[int]]:
    """Each text's code, and the places of those that are near misses."""
    codes = column.encode(texts)
    found = near_misses(column, texts, codes, rule)
    codes[list(found)] = list(map(column.code_of, found.values()))
    return codes, list(found)
