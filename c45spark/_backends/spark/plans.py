"""Looking at classic Spark's plans, which lie in the JVM."""

from typing import Any


def listed(sequence: Any) -> list[Any]:
    """The members of one of Scala's sequences."""
    members = sequence.toIndexedSeq()
    return [members.apply(index) for index in range(members.size())]


def leaves_of(plan: Any) -> list[Any]:
    return listed(plan.collectLeaves())


def class_of(thing: Any) -> str:
    return str(thing.getClass().getName())
