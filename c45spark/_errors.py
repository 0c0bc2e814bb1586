"""The error and the warning that c45spark raises on purpose."""

import re
import warnings


class InputError(ValueError):
    """The data, a param or a saved model cannot be used. The message gives the remedy."""


class C45Warning(UserWarning):
    """The work went on, but the result may not be what was meant."""


def warn(message: str) -> None:
    warnings.warn(message, C45Warning, stacklevel=2)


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
    return (
        re.sub(r"^.*executor \w+\): |^[\w.]+Exception: | SQLSTATE: \w+.*", "", causes[0])
        if causes
        else repr(error)
    )
