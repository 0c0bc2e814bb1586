"""The common values of columns that have too many to list. Two passes find and count them."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from .._backends.interface import Merge
from .._data.blocks import Block
from .._data.profile import Profile, weights_by_category
from .._data.row_reader import Encoder
from .._data.sketches import common_texts
from .._model.rare_values import LEAST_ROWS

Counts = list[Counter[str]]
BlockSum = Callable[[Callable[[Encoder, Iterator[Block]], Counts], Merge[Counts], float], Counts]
_LEAST_CANDIDATES, _BYTES_A_TEXT = 100_000, 100


def keep_common_values(profile: Profile, indexes: Sequence[int], sum_blocks: BlockSum) -> None:
    """The profile then lists them as if those columns had no others."""
    most = max(_LEAST_CANDIDATES, profile.limits.categories)
    size = _BYTES_A_TEXT * most * len(indexes)

    def merge(one: Counts, other: Counts) -> Counts:
        return list(map(partial(common_texts, most=most), one, other))

    def find(encoder: Encoder, blocks: Iterator[Block]) -> Counts:
        found = [Counter[str]() for _ in indexes]
        for block in blocks:
            by_text = (
                weights_by_category(block.texts[index], block.counts) for index in encoder.indexes
            )
            found = merge(found, list(map(Counter, by_text)))
        return found

    candidates = [set(found) for found in sum_blocks(find, merge, size)]

    def count(encoder: Encoder, blocks: Iterator[Block]) -> Counts:
        """The rows and then the weights of each column's candidates."""
        totals = [Counter[str]() for _ in range(2 * len(indexes))]
        for block in blocks:
            for place, index in enumerate(encoder.indexes):
                for total, each in zip(
                    totals[2 * place :], (block.counts, block.weights), strict=False
                ):
                    own = weights_by_category(block.texts[index], each)
                    total.update({text: own[text] for text in own.keys() & candidates[place]})
        return totals

    totals = sum_blocks(count, merge, 2 * size)
    # Which rarer values are candidates depends on the order of the rows, so none of them stays.
    least_rows = max(LEAST_ROWS, profile.rows // most + 1)
    for index, rows, weights in zip(indexes, totals[::2], totals[1::2], strict=True):
        ranked = ((-own, text) for text, own in rows.items() if own >= least_rows)
        kept = [text for _, text in heapq.nsmallest(profile.limits.categories - 1, ranked)]
        profile.categories[index] = {text: weights[text] for text in kept}
        profile.category_rows[index] = Counter({text: int(rows[text]) for text in kept})
        filled = profile.rows - profile.missing[len(profile.lowest) + index]
        profile.pooled_rows[index] = int(filled - profile.category_rows[index].total())
