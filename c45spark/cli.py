"""The `c45spark` command. The scripts under jobs/ call the same `main`."""

import sys
from collections.abc import Sequence

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for a wrong call or bad input."""
    from ._commands.dispatch import run

    return run(sys.argv[1:] if arguments is None else list(arguments))
