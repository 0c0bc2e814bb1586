"""Keeping a reused Python worker quick between tasks."""

import gc
import sys
from functools import lru_cache


def spare_the_collector() -> None:
    """Spark collects garbage after each task, and walking Numba's objects takes 0.1 s.

    So those that imports left behind are set aside. That happens only after new imports,
    because a cycle that is set aside is never freed.
    """
    _set_aside(len(sys.modules))


@lru_cache(1)
def _set_aside(modules: int) -> None:
    gc.freeze()
