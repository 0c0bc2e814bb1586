"""All that training and measuring need of a place to run.

Data is a list of partitions, and a partition is a stream of messages. A task turns one stream
into another. Nothing runs until `collect` or `reduce` asks for a result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .._algorithm.jit import Array
from .._data import memory
from .._data.blocks import Cells, Layout
from .._data.fields import Fields

Content = TypeVar("Content")
Result = TypeVar("Result")


class Message(NamedTuple, Generic[Content]):
    key: int
    content: Content


Task = Callable[[Iterator[Message[Content]]], Iterable[Message[Result]]]
Scan = Callable[
    [int, Iterator[Cells]], Iterable[Message[Result]]
]  # It gets the partition's number.
Merge = Callable[[Content, Content], Content]


class Route(NamedTuple):
    """How a table's rows reach the tasks."""

    in_words: str = ""
    is_cheap_to_repeat: bool = False  # Reading them again costs less than keeping them.


class Partitions(ABC, Generic[Content]):
    resources: ExitStack  # Closing it frees what was kept.

    @abstractmethod
    def map(self, task: Task[Content, Result]) -> "Partitions[Result]": ...

    @abstractmethod
    def keep(self, until: ExitStack | None = None) -> "Partitions[Content]":
        """The same partitions, computed only once, and freed with `until` or the resources."""

    @abstractmethod
    def select(self, *keys: int) -> "Partitions[Any]":
        """The messages with those keys. Only the caller knows the type that goes with a key."""

    @abstractmethod
    def coalesce(self, count: int) -> "Partitions[Content]":
        """Join partitions until at most `count` are left. No message moves between machines."""

    @abstractmethod
    def spread(self, count: int) -> "Partitions[Content]":
        """Move the messages to `count` partitions of about equal size."""

    @abstractmethod
    def shuffle(self, count: int) -> "Partitions[Content]":
        """Move each message to the partition that its key numbers."""

    @abstractmethod
    def group_by_key(self, count: int) -> "Partitions[Content]":
        """Move the messages to `count` partitions, so that those with one key meet."""

    @abstractmethod
    def union(self, other: "Partitions[Any]") -> "Partitions[Content]":
        """These partitions, and then the other's. Both must be on the driver, or neither."""

    @abstractmethod
    def merge_in_one_task(self, merge: Merge[Content]) -> "Partitions[Content]":
        """One message that holds the merger of all contents. It is not fetched yet."""

    @abstractmethod
    def collect(self, most_bytes: float = 0) -> Iterator[Message[Content]]:
        """Fetch the messages, which take at most `most_bytes` if that is known."""

    @abstractmethod
    def reduce(self, merge: Merge[Content], bytes_each: float = 0) -> Content | None:
        """Fetch the merger of all contents, or None if there are none."""

    def map_contents(self, change: Callable[[Content], Result]) -> "Partitions[Result]":
        return self.map(lambda messages: (Message(key, change(each)) for key, each in messages))

    def only(self, most_bytes: float = 0) -> Content:
        """Fetch the content of the one message."""
        [message] = self.collect(most_bytes)
        return message.content


class Backend(ExitStack, ABC):
    """Work on one table. Leaving the `with` block frees all that was kept."""

    fields: Fields
    snapshot: str = ""  # Of the lakehouse tables that the latest `read` took, in words.

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many tasks can run at once, at this moment."""

    @abstractmethod
    def read(
        self, layout: Layout, scan: Scan[Result], tasks: int | None = None
    ) -> Partitions[Result]:
        """Scan the table. `tasks` is a wish, which a table with partitions of its own ignores."""

    def route(self, layout: Layout) -> Route:
        """The one that `read` takes."""
        return Route()

    def sum(
        self,
        layout: Layout,
        count: Callable[[Iterator[Cells]], Result | None],
        merge: Merge[Result],
    ) -> Result | None:
        """Merge each task's count of its cells, in one pass over the table."""

        def scan(_: int, parts: Iterator[Cells]) -> Iterator[Message[Result]]:
            counted = count(parts)
            if counted is not None:
                yield Message(0, counted)

        return self.read(layout, scan).reduce(merge)

    def free_bytes(self) -> float:
        """How much more memory the driver may take."""
        return memory.free_bytes()

    def counter(self) -> tuple[Callable[[int], None], Callable[[], int]]:
        """A function by which tasks add to a count, and one that reads it while they run."""
        counts: list[int] = []
        return counts.append, lambda: sum(counts)

    def name_phase(self, phase: str | None) -> None:
        """Name the coming work for the platform's own monitoring. None restores the name."""


def merger_of(contents: Iterable[Content], merge: Merge[Content]) -> Content | None:
    total = None
    for content in contents:
        total = content if total is None else merge(total, content)
    return total


def contents_of(messages: Iterable[Message[Content]]) -> Iterator[Content]:
    return (message.content for message in messages)


def add_arrays(one: Array, other: Array) -> Array:
    return np.asarray(one + other)


def add_each(one: list[Array], other: list[Array]) -> list[Array]:
    """The merger of two lists of sums."""
    return list(map(add_arrays, one, other))
