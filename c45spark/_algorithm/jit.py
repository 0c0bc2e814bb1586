"""How kernels are compiled and where the machine code is kept.

Kernels never allocate: callers hand them their arrays. That lets Numba drop reference
counting, which makes small calls cheap. The options `_nrt`, which does so, and
`no_cfunc_wrapper` are not documented, and are the reason for the upper bound on Numba's version.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array, whose fields Numba reads as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a helper again for each literal, and each width of integer, that it is given.
as_int = cast(Callable[[int], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)

_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

# Earlier ones ignore the first fields of a long tuple when they pick the code for a call, and so
# may read an array as another type. An executor's own Numba escapes pip's check.
if numba.version_info.short < (0, 61):
    raise ImportError(f"c45spark needs Numba 0.61 or later, not {numba.__version__}.")


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads run side by side."""
    stand_in = _stand_in_source(function.__module__)
    if stand_in:
        function.__code__ = function.__code__.replace(co_filename=str(stand_in))
    return cast(Function, numba.njit(cache=bool(stand_in), nogil=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that is copied into its callers, since passing its arguments costs too much."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


@cache
def _stand_in_source(module: str) -> Path | None:
    """A copy of the module's source in the cache folder, beside which Numba keeps its cache.

    Beside the real source, that cache would miss from a `--py-files` zip, fail on a read-only
    install, and overlook a change to a helper in another file.
    """
    package, _, name = module.rpartition(".")
    folder = _cache_folder()
    if folder is None:
        return None
    copy = folder / f"{module}.py"
    try:
        folder.mkdir(exist_ok=True)
        with suppress(FileExistsError), copy.open("xb") as stream:
            stream.write(files(package).joinpath(f"{name}.py").read_bytes())
    except OSError:
        return None
    return copy


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda item: item.name):
        if entry.is_dir():
            yield from _sources(entry)
        elif entry.name.endswith(".py"):
            yield entry.read_bytes()


@cache
def _cache_folder() -> Path | None:
    """A folder of this user's own, named after the source of all kernels."""
    digest = hashlib.sha256(b"".join(_sources(files(__package__)))).hexdigest()[:16]
    user = os.getuid() if hasattr(os, "getuid") else 0
    homes = (os.environ.get("NUMBA_CACHE_DIR"), os.path.expanduser("~/.cache"))
    for home in filter(None, (*homes, tempfile.gettempdir())):
        private = Path(home, f"c45spark-{user}")
        try:
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        if private.lstat().st_uid == user and os.access(private, os.W_OK):
            return private / f"{digest}-numba{numba.__version__}"
    return None
