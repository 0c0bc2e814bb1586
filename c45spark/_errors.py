"""The error and the warning that c45spark raises on purpose."""

import difflib
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile

_CREDENTIALS = re.compile(
    r"""(?<=://)[^/@\s]*:[^@\s]+(?=@)  # A user and a password.
    | (?:(?<=\?)|(?<=%3F))[\w.%-]+=[^\s'"]*[^\s'".,:;)]  # A query, also as Hadoop escapes it.
    | (?:(?<=password=)|(?<=token=)|(?<=signature=)|(?<=sig=))[^&;\s'"]+""",
    re.IGNORECASE | re.VERBOSE,
)
# An estimator's `fit` is pyspark's, and a `with` block of ours runs through contextlib.
_CALLED_BY_USERS = ("c45spark", "pyspark", "contextlib")
_IS_SILENCED = ContextVar("c45spark_is_silenced", default=False)


class InputError(ValueError):
    """The data, a param or a saved model cannot be used. The message gives the remedy.

    >>> try:
    ...     C45Classifier(maxDepth=-1)
    ... except InputError as error:
    ...     print(error)
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(masked(message))


class C45Warning(UserWarning):
    """Advice about a result that is right.

    >>> warnings.simplefilter("ignore", C45Warning)
    """


def masked(text: str) -> str:
    """The text without the credentials of any address in it."""
    return _CREDENTIALS.sub("***", text)


def first_few(values: Sequence[object], most: int) -> str:
    """A list for a message."""
    listed = ", ".join(map(repr, values[:most]))
    return f"{listed}, ..." if len(values) > most else listed


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to follow an error, if one of the known words is near."""
    nearest = difflib.get_close_matches(word, list(known), 1, 0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def warn(message: str) -> None:
    if not _IS_SILENCED.get():
        warnings.warn(masked(message), C45Warning, stacklevel=_depth_of_users_line())


def _depth_of_users_line() -> int:
    """Python prints the line that a warning points at, and ours would tell a user nothing."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames)
    return 1 + len(list(takewhile(lambda package: package in _CALLED_BY_USERS, packages)))


@contextmanager
def without_warnings() -> Iterator[None]:
    """Silence `warn` in this thread. Python's own filters are shared by all threads."""
    token = _IS_SILENCED.set(True)
    try:
        yield
    finally:
        _IS_SILENCED.reset(token)


def one_line(error: Exception) -> str:
    """Of Spark's errors, the line that names the cause."""
    if isinstance(error, InputError):
        return str(error)
    lines = [line.strip(" :") for line in str(error).splitlines() if line[:1].strip()]
    causes = [
        line
        for line in lines
        if not line.startswith(("An error occurred", "Traceback", "An exception was"))
    ]
    if not causes:
        return repr(error)
    return re.sub(r"^.*executor \w+\): |^[\w.]+Exception: | SQLSTATE: \w+.*", "", causes[0])
