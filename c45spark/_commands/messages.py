"""Messages without stack traces or credentials."""

import re

from .._errors import InputError
from .options import Options

_SECRET_KEY = re.compile(
    r"pass|pwd|secret|token|key|credential|auth|sas|url|uri|user", re.IGNORECASE
)
_IN_ADDRESS = re.compile(
    r"(?<=://)[^/@\s]*:[^@\s]+(?=@)|(?<=password=)[^&;\s]+|(?<=sig=)[^&\s]+", re.IGNORECASE
)
_SHORTEST = 4


def redact(message: str, options: Options) -> str:
    pairs = [*options.get("options", {}).items(), *options.get("spark", {}).items()]
    secrets = [value for key, value in pairs if _SECRET_KEY.search(key) and len(value) >= _SHORTEST]
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "***")
    return _IN_ADDRESS.sub("***", message)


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
