"""The `c45spark` command. The scripts under jobs/ call the same `main`."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

__all__ = ["main"]

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for a wrong call or bad input."""
    if arguments is None:
        _collect_garbage_seldom()
    from ._commands.dispatch import INTERRUPTED, run
    from ._data.memory import use_one_allocator

    if arguments is None:
        use_one_allocator()
    status = run(sys.argv[1:] if arguments is None else list(arguments))
    if status == INTERRUPTED and arguments is None:
        sys.stdout.flush()
        os._exit(status)  # The command has cleaned up, but a thread may still be in a kernel.
    return status


def _collect_garbage_seldom() -> None:
    """Walking the libraries' objects, as they load and at exit, would take a second."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
