"""Messages without credentials."""

import re

from .._errors import masked
from .options import Options

_SECRET_KEY = re.compile(
    r"pass|pwd|secret|token|key|credential|auth|sas|url|uri|user", re.IGNORECASE
)
_SHORTEST = 4


def redact(message: str, options: Options) -> str:
    pairs = [*options.get("options", {}).items(), *options.get("spark", {}).items()]
    secrets = [value for key, value in pairs if _SECRET_KEY.search(key) and len(value) >= _SHORTEST]
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "***")
    return masked(message)
