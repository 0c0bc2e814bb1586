"""The machine code of this process.

It comes from the package, the job's driver or the user's cache, and is compiled only if none of
them has it.
"""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from . import parts
from .building import CompileError, compile_part

_PROCESSES = 2  # One part takes as long to compile as the others together.

logger = logging.getLogger("c45spark")
_prepared: dict[str, bytes] = {}  # The content of each part's file. Empty if it did not compile.
_preparing = threading.Lock()
_fetch_from_driver: Callable[[str], bytes] | None = None


def take_from_driver(fetch: Callable[[str], bytes]) -> None:
    """`fetch` gives the content of the driver's file of some name, or no bytes."""
    global _fetch_from_driver
    _fetch_from_driver = fetch


def prepare(wanted: Sequence[str]) -> None:
    """Find those parts, or compile them."""
    with _preparing:
        for part in wanted:
            if part not in _prepared and (file := _find(part)):
                _prepared[part] = file
        absent = [part for part in wanted if part not in _prepared]
        if not absent:
            return
        logger.warning(
            "compiling the kernels, since the package has none for this Python, NumPy and Numba. "
            "`c45spark compile` adds them to it."
        )
        try:
            _prepared.update(found_or_compiled(absent))
        except CompileError as error:
            logger.warning("compiling them in this process, since another failed: %s", error)
            _prepared.update(dict.fromkeys(absent, b""))


def prepared() -> dict[str, bytes]:
    """The files that this process has, by name."""
    with _preparing:
        return {parts.file_name(part): file for part, file in _prepared.items() if file}


@cache
def code_of(part: str) -> parts.Code:
    prepare([part])
    return parts.unpacked(_prepared[part]) if _prepared[part] else {}


def found_or_compiled(wanted: Sequence[str]) -> dict[str, bytes]:
    """The content of each part's file."""
    with ThreadPoolExecutor(_PROCESSES) as pool:
        contents = pool.map(lambda part: _find(part) or _compile_once(part), wanted)
        return dict(zip(wanted, contents, strict=True))


def _find(part: str) -> bytes | None:
    if file := parts.read(parts.package_folder(), part):
        return file
    if _fetch_from_driver:
        file = _fetch_from_driver(parts.file_name(part))
        if parts.is_whole(part, file):
            return file
    return parts.read(parts.cache_folder(), part)


def _compile_once(part: str) -> bytes:
    folder = parts.cache_folder()
    if folder is None:
        return compile_part(part)
    with _one_process_at_a_time(folder / f"{part}.lock"):
        if file := parts.read(folder, part):  # Another process had the lock.
            return file
        file = compile_part(part)
        with suppress(OSError):  # A full disk only costs the next process a compile.
            (folder / parts.file_name(part)).write_bytes(file)
        return file


@contextmanager
def _one_process_at_a_time(lock: Path) -> Iterator[None]:
    """An executor's workers would each compile the same. The lock ends with its process."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                fcntl.flock(stack.enter_context(lock.open("w")), fcntl.LOCK_EX)
        yield
