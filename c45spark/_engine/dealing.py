"""One shuffle that deals rows to tasks, each of which makes something of its hand."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.sql import DataFrame

from .cluster import keys_for_partitions
from .parcels import Parcel
from .table import TrainingTable
from .tally import Tallied, Tally


def deal_and_play(
    table: TrainingTable,
    parcels: DataFrame,
    hands: int,
    deal: Callable[[Iterator[Any]], Iterator[tuple[int, Any]]],
    play: Callable[[int, list[Any]], Any],
    most_bytes: float,
) -> dict[int, Any]:
    """The result of `play(hand, pieces)` for each hand, which has a task to itself.

    `deal` turns a task's blocks into (hand, piece) pairs. Tasks start in the order of the hands.
    """
    keys = keys_for_partitions(hands)
    hand_of = {key: hand for hand, key in enumerate(keys)}

    def send_out(incoming: Iterator[Parcel]) -> Iterator[Parcel]:
        blocks = Tallied(incoming)
        yield from (Parcel(keys[hand], piece) for hand, piece in deal(blocks))
        yield Parcel(keys[0], blocks.seen)

    def take_in(incoming: Iterator[Parcel]) -> Iterator[Parcel]:
        pieces = defaultdict(list)
        for key, content in incoming:
            if isinstance(content, Tally):
                yield Parcel(key, content)
            else:
                pieces[hand_of[key]].append(content)
        for hand in sorted(pieces):
            yield Parcel(hand, play(hand, pieces.pop(hand)))

    cluster, seen, results = table.cluster, Tally(), {}
    dealt = cluster.apply(parcels, send_out).repartition(hands, "key")
    for hand, content in cluster.collect(cluster.apply(dealt, take_in), most_bytes):
        if isinstance(content, Tally):
            seen = seen.plus(content)
        else:
            results[hand] = content
    table.check(seen)
    return results
