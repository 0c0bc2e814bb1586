"""The files of machine code: their names, their content, and the folders that may hold them.

There is a file for each *part*, which is the kernels of one folder of `_algorithm`.
"""

import hashlib
import os
import pickle
import platform
import stat
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from .numba_calls import BOUNDS_CHECK, VERSIONS

COMMON, RULES = "common", "rules"
# In the order of the time that they take to compile.
PARTS = "growing", "pruning", COMMON, RULES
SCORING_PARTS = COMMON, RULES
IN_PACKAGE = "_machine_code/built"

Code = dict[str, list[bytes]]  # By kernel, for each of its signatures.
_CHECKSUM_BYTES = 32


def file_name(part: str) -> str:
    return f"{part}-{_KEY}.bin"


def packed(part: str, code: Code) -> bytes:
    content = zlib.compress(pickle.dumps(code))
    return _checksum(part, content) + content


def is_whole(part: str, file: bytes) -> bool:
    """False also for code that has another key."""
    return file[:_CHECKSUM_BYTES] == _checksum(part, file[_CHECKSUM_BYTES:])


def unpacked(file: bytes) -> Code:
    return dict(pickle.loads(zlib.decompress(file[_CHECKSUM_BYTES:])))


def read(folder: Traversable | None, part: str) -> bytes | None:
    """The part's file, unless it is absent or damaged."""
    try:
        file = folder.joinpath(file_name(part)).read_bytes() if folder else b""
    except OSError:
        return None
    return file if is_whole(part, file) else None


def package_folder() -> Traversable:
    """It may be in a zip."""
    return files("c45spark").joinpath(IN_PACKAGE)


def cache_folder() -> Path | None:
    """A folder in which only this user can write, since loading code from it runs that code."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    for home in _cache_homes():
        folder = Path(home, f"c45spark-{user}")
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = folder.lstat()
            # Windows has no such bits, and keeps a user's home private in its own way.
            is_shared = os.name == "posix" and status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
            is_own = stat.S_ISDIR(status.st_mode) and status.st_uid == user
            if is_own and not is_shared and os.access(folder, os.W_OK):
                return folder
    return None


def _cache_homes() -> Iterator[str]:
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        yield named
    if (home := os.path.expanduser("~")) != "~":
        yield os.path.join(home, ".cache")
    with suppress(FileNotFoundError):  # No temporary folder can be written.
        yield tempfile.gettempdir()


def _key() -> str:
    """A hash of all that the code depends on."""
    python = EXTENSION_SUFFIXES[0]  # It names Python's version and the operating system.
    environment = f"{python} {platform.machine()} {np.__version__} {VERSIONS} {BOUNDS_CHECK}"
    key = hashlib.sha256(environment.encode())
    for folder in ("_algorithm", "_machine_code"):
        for source in _sources(files("c45spark").joinpath(folder)):
            key.update(source)
    return key.hexdigest()[:16]


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda item: item.name):
        if entry.is_dir():
            yield from _sources(entry)
        elif entry.name.endswith(".py"):
            yield entry.read_bytes()


def _checksum(part: str, content: bytes) -> bytes:
    return hashlib.sha256(file_name(part).encode() + content).digest()


# Taken on import, since an upgrade may later change the files under a running process.
_KEY = _key()
