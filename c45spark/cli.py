"""The `c45spark` command. The scripts under jobs/ call the same `main`."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from ._interrupts import INTERRUPTED, interrupts_put_off

__all__ = ["main"]

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for a wrong call or bad input."""
    words = sys.argv[1:] if arguments is None else list(arguments)
    if not find_spec("pyspark"):
        return _without_pyspark(words)
    if arguments is None:
        _collect_garbage_seldom()
    try:
        with interrupts_put_off():  # An import may swallow one.
            from ._commands.dispatch import run
            from ._data.memory import use_one_allocator
    except KeyboardInterrupt:
        return INTERRUPTED
    if arguments is None:
        use_one_allocator()
    status = run(words)
    if status == INTERRUPTED and arguments is None:
        sys.stdout.flush()
        os._exit(status)  # The command has cleaned up, but a thread may still be in a kernel.
    return status


def _without_pyspark(words: list[str]) -> int:
    """An environment that is packed for a cluster has none, until spark-submit adds the site's."""
    from ._errors import InputError
    from ._machine_code.installing import add_to_package

    try:
        if words != ["compile"]:
            raise InputError(
                "This Python has no pyspark, so only a plain compile works. Run a script of jobs/ "
                "with spark-submit, or install pyspark."
            )
        print(add_to_package())
    except InputError as error:
        print(f"c45spark: error: {error}", file=sys.stderr)
        return 2
    return 0


def _collect_garbage_seldom() -> None:
    """Walking the libraries' objects, as they load and at exit, would take a second."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
