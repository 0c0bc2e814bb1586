"""The back end for a table in memory: a thread for each core, and no JVM."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from itertools import chain, takewhile
from threading import Event, Thread
from typing import Any

from .._data.arrow_table import ArrowTable
from .._data.blocks import Layout
from .interface import (
    Backend,
    Content,
    Merge,
    Message,
    Partitions,
    Result,
    Scan,
    Task,
    contents_of,
    merger_of,
)
from .pickling import Stored

Partition = Callable[[], Iterable[Message[Content]]]
_TASKS_PER_THREAD = 2  # Uneven tasks then still keep every thread busy.


class LocalBackend(Backend):
    fields: ArrowTable

    def __init__(self, table: ArrowTable) -> None:
        super().__init__()
        self.fields = table

    @property
    def slots(self) -> int:
        return _cores()

    def read(
        self, layout: Layout, scan: Scan[Result], tasks: int | None = None
    ) -> Partitions[Result]:
        table, size = self.fields, layout.block_rows
        count = tasks or min(math.ceil(len(table) / size), _TASKS_PER_THREAD * self.slots)

        def read_one(number: int) -> Iterable[Message[Result]]:
            start, end = len(table) * number // count, len(table) * (number + 1) // count
            firsts = range(start, end, size)
            return scan(number, (table.cells(layout, row, min(row + size, end)) for row in firsts))

        return LocalPartitions(self, [partial(read_one, number) for number in range(count)])


class LocalPartitions(Partitions[Content]):
    def __init__(self, resources: ExitStack, parts: Sequence[Partition[Content]]) -> None:
        self.resources, self._parts = resources, parts

    def map(self, task: Task[Content, Result]) -> Partitions[Result]:
        def run(part: Partition[Content]) -> Iterable[Message[Result]]:
            return task(iter(part()))

        return LocalPartitions(self.resources, [partial(run, part) for part in self._parts])

    def keep(self, until: ExitStack | None = None) -> Partitions[Content]:
        kept = list(self._stored()._run())
        for messages in kept:
            (until or self.resources).callback(messages.clear)
        return self._holding(kept).map_contents(Stored.content)

    def select(self, *keys: int) -> Partitions[Any]:
        wanted = set(keys)
        return self.map(lambda messages: (each for each in messages if each.key in wanted))

    def coalesce(self, count: int) -> Partitions[Content]:
        def join(first: int) -> Iterable[Message[Content]]:
            return chain.from_iterable(part() for part in self._parts[first::count])

        firsts = range(min(count, len(self._parts)))
        return LocalPartitions(self.resources, [partial(join, first) for first in firsts])

    def spread(self, count: int) -> Partitions[Content]:
        messages = list(self.collect())
        return self._holding([messages[first::count] for first in range(count)])

    def shuffle(self, count: int) -> Partitions[Content]:
        return self._stored().group_by_key(count).map_contents(Stored.content)

    def group_by_key(self, count: int) -> Partitions[Content]:
        queues = [deque[Message[Content]]() for _ in range(count)]
        for message in self.collect():
            queues[message.key % count].append(message)
        return read_once(self.resources, queues)

    def union(self, other: Partitions[Any]) -> Partitions[Content]:
        assert isinstance(other, LocalPartitions)
        return LocalPartitions(self.resources, [*self._parts, *other._parts])

    def merge_in_one_task(self, merge: Merge[Content]) -> Partitions[Content]:
        total = self.reduce(merge)
        return self._holding([] if total is None else [[Message(0, total)]])

    def collect(self, most_bytes: float = 0) -> Iterator[Message[Content]]:
        return chain.from_iterable(self._run())

    def reduce(self, merge: Merge[Content], bytes_each: float = 0) -> Content | None:
        return merger_of(contents_of(self.collect()), merge)

    def _stored(self) -> "LocalPartitions[Stored[Content]]":
        def store(part: Partition[Content]) -> Iterable[Message[Stored[Content]]]:
            return (Message(key, Stored(content)) for key, content in part())

        return LocalPartitions(self.resources, [partial(store, part) for part in self._parts])

    def _holding(self, lists: list[list[Message[Result]]]) -> Partitions[Result]:
        return LocalPartitions(self.resources, [messages.__iter__ for messages in lists])

    def _run(self) -> Iterator[list[Message[Content]]]:
        """Each partition's messages, in order.

        A kernel cannot be interrupted. So the caller's thread only waits, and after Ctrl-C it
        leaves the others to end by themselves.
        """
        results = deque(Future[list[Message[Content]]]() for _ in self._parts)
        waiting, stopped = deque(zip(self._parts, results, strict=True)), Event()
        for _ in range(min(_cores(), len(self._parts))):
            Thread(target=_work, args=(waiting, stopped), daemon=True).start()
        try:
            while results:
                yield results.popleft().result()
        finally:
            stopped.set()


def on_driver(partitions: Partitions[Content]) -> Partitions[Content]:
    """Fetch the messages, so that the tasks that follow run in this process."""
    return read_once(partitions.resources, [deque(partitions.collect())])


def read_once(resources: ExitStack, queues: list[deque[Message[Content]]]) -> Partitions[Content]:
    """A partition for each queue. A task frees its messages as it takes them."""

    def drain(queue: deque[Message[Content]]) -> Iterator[Message[Content]]:
        while queue:
            yield queue.popleft()

    return LocalPartitions(resources, [partial(drain, queue) for queue in queues])


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _work(
    waiting: deque[tuple[Partition[Content], Future[list[Message[Content]]]]], stopped: Event
) -> None:
    while not stopped.is_set():
        try:
            part, result = waiting.popleft()
        except IndexError:
            return
        try:
            result.set_result(list(takewhile(lambda _: not stopped.is_set(), part())))
        except BaseException as error:
            result.set_exception(error)
