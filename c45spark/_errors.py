"""The error and the warning that c45spark raises on purpose."""

import difflib
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_CREDENTIALS = re.compile(
    r"""(?<=://)[^/@\s]*:[^@\s]+(?=@)  # A user and a password.
    | (?:(?<=\?)|(?<=%3F))[\w.%-]+=[^\s'"]*[^\s'".,:;)]  # A query, also as Hadoop escapes it.
    | (?:(?<=password=)|(?<=token=)|(?<=signature=)|(?<=sig=))[^&;\s'"]+""",
    re.IGNORECASE | re.VERBOSE,
)
_IS_SILENCED = ContextVar("c45spark_is_silenced", default=False)


class InputError(ValueError):
    """The data, a param or a saved model cannot be used. The message gives the remedy."""

    def __init__(self, message: str = "") -> None:
        super().__init__(masked(message))


class C45Warning(UserWarning):
    """Advice about a result that is right."""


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
        warnings.warn(masked(message), C45Warning, stacklevel=2)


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
