"""Growing each small node's subtree exactly, in the task that its rows are sent to."""

import heapq
from collections.abc import Iterator

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.tree import NODE, OPEN, Tree
from .blocks import Block
from .dealing import deal_and_play
from .parcels import Parcel, changed_input
from .pieces import Dealer, Piece, in_batches, joined, unpacked
from .table import TrainingTable
from .tally import Tallied

_LEAST_HAND = 1 / 8  # of task_rows: smaller hands would cost more in tasks than they save
_LEAST_PIECE = 500  # rows; with many hands, blocks are joined so that pieces stay this large


def fit_in_one_task(table: TrainingTable) -> Tree:
    """The whole tree of a small table."""
    encoder, learner, expected = table.encoder, table.learner, table.profile.tallies[0]

    def fit(parcels: Iterator[Parcel]) -> Iterator[Parcel]:
        blocks = Tallied(parcels)
        parts = list(map(encoder.rows, blocks))
        if blocks.seen != expected:
            raise changed_input()
        yield Parcel(0, learner.fit_locally(joined(parts)))

    fitted = table.cluster.apply(table.blocks().coalesce(1), fit)
    tree: Tree = table.cluster.only(fitted, _most_bytes(table, table.rows))
    return tree


def finish_small_nodes(table: TrainingTable, top: Tree) -> list[tuple[Array, Tree]]:
    """Forests, each with the open nodes that its roots replace."""
    nodes = np.flatnonzero(top.nodes["feature"] == OPEN)
    if len(nodes) == 0:
        return []
    sizes = top.nodes["rows"][nodes]
    capacity = max(table.local_rows, int(_LEAST_HAND * table.task_rows))
    hands = [nodes[members] for members in share_out(sizes, capacity, table.cluster.slots)]
    ends = np.cumsum([len(hand) for hand in hands])
    places = np.full(len(top.nodes), -1, np.int32)
    places[np.concatenate(hands)] = np.arange(len(nodes))
    encoder, learner = table.encoder, table.learner
    dealer = Dealer(top, learner.features, places, ends, learner.settings.quantum)
    batch_rows = min(len(hands) * _LEAST_PIECE, 2 * table.task_rows)

    def deal(blocks: Iterator[Block]) -> Iterator[tuple[int, Piece]]:
        for rows in in_batches(map(encoder.rows, blocks), batch_rows):
            yield from dealer.pieces(rows)

    def play(hand: int, pieces: list[Piece]) -> Tree:
        roots = top.nodes[hands[hand]]
        owners, rows = unpacked(pieces, learner.features)
        counts = np.bincount(owners - (ends[hand] - len(roots)), minlength=len(roots))
        if not np.array_equal(counts, roots["rows"]):
            raise changed_input()
        return learner.finish(rows, roots["rows"].copy(), roots["depth"])

    forests = deal_and_play(
        table, table.blocks(), len(hands), deal, play, _most_bytes(table, sizes.sum())
    )
    if len(forests) != len(hands):
        raise changed_input()
    return [(hands[hand], forests[hand]) for hand in range(len(hands))]


def share_out(sizes: Array, capacity: int, slots: int) -> list[list[int]]:
    """Group nodes into even hands of at most `capacity` rows, the largest hand first."""
    count = min(len(sizes), slots * -(-int(sizes.sum()) // (capacity * slots)))
    hands: list[tuple[int, list[int]]] = [(0, []) for _ in range(count)]
    for node in np.argsort(-sizes, kind="stable").tolist():
        size = int(sizes[node])
        load, members = heapq.heappop(hands) if hands[0][0] + size <= capacity else (0, [])
        members.append(node)
        heapq.heappush(hands, (load + size, members))
    return [members for _, members in sorted(hands, reverse=True) if members]


def _most_bytes(table: TrainingTable, rows: int) -> float:
    """A tree has at most two nodes for each row, and seldom one."""
    return 2.0 * rows * (NODE.itemsize + 8 * table.learner.width + 8)
