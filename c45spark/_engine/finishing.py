"""Growing each small node's subtree exactly, in the task that its rows are sent to."""

import heapq
from collections.abc import Iterator

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.routing import Rows, join_rows, route
from .._algorithm.tree import NODE, OPEN, Tree
from .blocks import Block
from .dealing import deal_and_play
from .parcels import Parcel, changed_input
from .profile import Tally
from .table import TrainingTable

_LEAST_HAND = 1 / 8  # of task_rows: smaller hands would cost more in tasks than they save

Piece = tuple[Array, Rows]  # rows, and the place of each one's node among the open nodes


def fit_in_one_task(table: TrainingTable) -> Tree:
    """The whole tree of a small table."""
    encoder, learner, expected = table.encoder, table.learner, table.profile.tallies[0]

    def fit(parcels: Iterator[Parcel]) -> Iterator[Parcel]:
        seen, parts = Tally(), []
        for _, block in parcels:
            seen = seen.plus(Tally.of(block))
            parts.append(encoder.rows(block))
        if seen != expected:
            raise changed_input()
        yield Parcel(0, learner.fit_locally(_joined(parts)))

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

    def deal(block: Block) -> tuple[Tally, Iterator[tuple[int, Piece]]]:
        return Tally.of(block), _pieces(
            top, encoder.rows(block), places, ends, learner.settings.quantum
        )

    def play(hand: int, pieces: list[Piece]) -> Tree:
        roots = top.nodes[hands[hand]]
        owners = np.concatenate([owner for owner, _ in pieces]) - (ends[hand] - len(roots))
        if not np.array_equal(np.bincount(owners, minlength=len(roots)), roots["rows"]):
            raise changed_input()
        parts = [rows for _, rows in pieces]
        pieces.clear()
        rows = _joined(parts)
        if len(roots) > 1:
            rows = rows.take(np.argsort(owners, kind="stable"))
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


def _pieces(
    top: Tree, rows: Rows, places: Array, ends: Array, quantum: float
) -> Iterator[tuple[int, Piece]]:
    for arrivals in route(top, rows.values, rows.weights, quantum):
        owners = places[arrivals["node"]]
        order = np.argsort(owners, kind="stable")
        bounds = np.searchsorted(owners[order], [0, *ends])
        for hand in np.flatnonzero(np.diff(bounds)):
            chosen = order[bounds[hand] : bounds[hand + 1]]
            part = rows.take(arrivals["row"][chosen])._replace(weights=arrivals["weight"][chosen])
            yield int(hand), (owners[chosen], part)


def _joined(parts: list[Rows]) -> Rows:
    """Join the parts and let go of them, so that the task holds its rows only once."""
    rows = join_rows(parts)
    parts.clear()
    return rows


def _most_bytes(table: TrainingTable, rows: int) -> float:
    """A tree has at most two nodes for each row, and seldom one."""
    return 2.0 * rows * (NODE.itemsize + 8 * table.learner.width + 8)
