"""The back end for a table in memory: a thread for each core, and no JVM."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from itertools import chain, takewhile
from threading import Event, Thread
from typing import Any

from .._data.arrow_table import ArrowTable
from .._data.blocks import Layout
from .interface import Backend, Merge, Message, Scan, Task, fold

Partition = Callable[[], Iterable[Message]]
_TASKS_PER_THREAD = 2  # Uneven tasks then still keep every thread busy.


class LocalBackend(Backend):
    fields: ArrowTable

    def __init__(self, table: ArrowTable) -> None:
        super().__init__()
        self.fields = table

    @property
    def slots(self) -> int:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )

    def read(self, layout: Layout, scan: Scan, tasks: int | None = None) -> list[Partition]:
        table, size = self.fields, layout.block_rows
        count = tasks or min(math.ceil(len(table) / size), _TASKS_PER_THREAD * self.slots)

        def read_one(number: int) -> Iterable[Message]:
            start, end = (len(table) * bound // count for bound in (number, number + 1))
            firsts = range(start, end, size)
            return scan(number, (table.cells(layout, row, min(row + size, end)) for row in firsts))

        return [partial(read_one, number) for number in range(count)]

    def map(self, partitions: list[Partition], task: Task) -> list[Partition]:
        def run(partition: Partition) -> Iterable[Message]:
            return task(iter(partition()))

        return [partial(run, partition) for partition in partitions]

    def keep(self, partitions: list[Partition], until: ExitStack | None = None) -> list[Partition]:
        kept = list(self._run(partitions))
        for messages in kept:
            (until or self).callback(messages.clear)
        return [messages.__iter__ for messages in kept]

    def select(self, partitions: list[Partition], key: int) -> list[Partition]:
        return self.map(partitions, lambda messages: (each for each in messages if each.key == key))

    def coalesce(self, partitions: list[Partition], count: int) -> list[Partition]:
        def join(first: int) -> Iterable[Message]:
            return chain.from_iterable(partition() for partition in partitions[first::count])

        return [partial(join, first) for first in range(min(count, len(partitions)))]

    def spread(self, partitions: list[Partition], count: int) -> list[Partition]:
        messages = list(self.collect(partitions))
        return [messages[first::count].__iter__ for first in range(count)]

    def shuffle(self, partitions: list[Partition], count: int) -> list[Partition]:
        queues = [deque[Message]() for _ in range(count)]
        for message in self.collect(partitions):
            queues[message.key].append(message)

        def drain(queue: deque[Message]) -> Iterator[Message]:
            while queue:  # A task frees its rows as it takes them.
                yield queue.popleft()

        return [partial(drain, queue) for queue in queues]

    def collect(self, partitions: list[Partition], most_bytes: float = 0) -> Iterator[Message]:
        return chain.from_iterable(self._run(partitions))

    def reduce(
        self,
        partitions: list[Partition],
        merge: Merge,
        bytes_each: float = 0,
        finish: Callable[[Any], Any] | None = None,
    ) -> Any:
        total = fold(self.collect(partitions), merge)
        return finish(total) if finish and total is not None else total

    def _run(self, partitions: list[Partition]) -> Iterator[list[Message]]:
        """Each partition's messages, in order.

        A kernel cannot be interrupted. So the caller's thread only waits, and after Ctrl-C it
        leaves the others to end by themselves.
        """
        results = deque(Future[list[Message]]() for _ in partitions)
        waiting, stopped = deque(zip(partitions, results, strict=True)), Event()
        for _ in range(min(self.slots, len(partitions))):
            Thread(target=_work, args=(waiting, stopped), daemon=True).start()
        try:
            while results:
                yield results.popleft().result()
        finally:
            stopped.set()


def _work(waiting: deque[tuple[Partition, Future[list[Message]]]], stopped: Event) -> None:
    while not stopped.is_set():
        try:
            partition, result = waiting.popleft()
        except IndexError:
            return
        try:
            result.set_result(list(takewhile(lambda _: not stopped.is_set(), partition())))
        except BaseException as error:
            result.set_exception(error)
