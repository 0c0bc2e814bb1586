"""All that training needs of a place to run.

Data is a list of partitions, and a partition is a stream of messages. A task turns one stream
into another. Nothing runs until `collect` or `reduce` asks for a result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from .._data.blocks import Cells, Layout
from .._data.columns import Fields


class Message(NamedTuple):
    key: int
    content: Any


Partitions = Any  # Each back end has a type of its own.
Task = Callable[[Iterator[Message]], Iterable[Message]]
Scan = Callable[[int, Iterator[Cells]], Iterable[Message]]  # Also takes the partition's number.
Merge = Callable[[Any, Any], Any]


class Backend(ExitStack, ABC):
    """Work on one table. Leaving the `with` block frees all that was kept."""

    fields: Fields
    on_one_machine = True

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many tasks can run at once, at this moment."""

    @abstractmethod
    def read(self, layout: Layout, scan: Scan, tasks: int | None = None) -> Partitions:
        """Scan the table. `tasks` is a wish, which a table with partitions of its own ignores."""

    @abstractmethod
    def map(self, partitions: Partitions, task: Task) -> Partitions: ...

    @abstractmethod
    def keep(self, partitions: Partitions, until: ExitStack | None = None) -> Partitions:
        """The same partitions, computed only once, and freed with `until` or the back end."""

    @abstractmethod
    def select(self, partitions: Partitions, key: int) -> Partitions:
        """The messages with that key."""

    @abstractmethod
    def coalesce(self, partitions: Partitions, count: int) -> Partitions:
        """Join partitions until at most `count` are left. No message moves between machines."""

    @abstractmethod
    def spread(self, partitions: Partitions, count: int) -> Partitions:
        """Move the messages to `count` partitions of about equal size."""

    @abstractmethod
    def shuffle(self, partitions: Partitions, count: int) -> Partitions:
        """Move each message to the partition that its key numbers."""

    @abstractmethod
    def collect(self, partitions: Partitions, most_bytes: float = 0) -> Iterator[Message]:
        """Fetch the messages, which take at most `most_bytes` if that is known."""

    @abstractmethod
    def reduce(
        self,
        partitions: Partitions,
        merge: Merge,
        bytes_each: float = 0,
        finish: Callable[[Any], Any] | None = None,
    ) -> Any:
        """The merger of all contents, or None. `finish` shrinks it before it is fetched."""

    def counter(self) -> tuple[Callable[[int], None], Callable[[], int]]:
        """A function by which tasks add to a count, and one that reads it while they run."""
        counts: list[int] = []
        return counts.append, lambda: sum(counts)

    def describe(self, phase: str | None) -> None:
        """Name the coming work for the platform's own monitoring. None restores the name."""

    def only(self, partitions: Partitions, most_bytes: float = 0) -> Any:
        """The content of the one message."""
        [message] = self.collect(partitions, most_bytes)
        return message.content


def fold(messages: Iterable[Message], merge: Merge) -> Any:
    total = None
    for message in messages:
        total = message.content if total is None else merge(total, message.content)
    return total
