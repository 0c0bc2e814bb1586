"""How kernels are compiled and where the machine code is kept.

Kernels never allocate: callers hand them their arrays. That lets Numba drop reference
counting, which halves the compile time and makes small calls cheap.
"""

import gc
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import caching, codegen, compiler
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array, whose fields Numba reads as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a helper again for each literal, and each width of integer, that it is given.
as_int = cast(Callable[[int], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.njit(pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    if _cache_folder() is not None:
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(pipeline_class=_HelperCompiler, **_OPTIONS)(function))


class _KernelCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """Compiling makes so many objects that garbage collection takes a fifth of its time."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _HelperLibrary(codegen.JITCodeLibrary):
    """Leaves optimising and machine code to the kernel that links the helper in.

    Numba would do both for each helper, and again for each of its callers.
    """

    def _optimize_functions(self, module: object) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()
        # Numba still looks up the helper's environment variable in the running program.
        self._final_module: Any
        names = (item.name for item in self._final_module.global_variables)
        stubs = (f'@"{name}" = common global i64 0' for name in names if "NumbaEnv" in name)
        self._final_module = llvm.parse_assembly("\n".join(stubs))
        super()._finalize_final_module()


class _HelperCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda item: item.name):
        if entry.is_dir():
            yield from _sources(entry)
        elif entry.name.endswith(".py"):
            yield entry.read_bytes()


@cache
def _cache_folder() -> Path | None:
    """A folder of this user's own, named after the source of all kernels.

    Numba's stock cache misses from a `--py-files` zip, fails on a read-only install, and
    does not notice a change to a helper in another file.
    """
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


class _Locator(caching._CacheLocator):
    def get_cache_path(self) -> str:
        return str(_cache_folder())

    def get_source_stamp(self) -> int:
        return 0  # the folder's name already changes with the source

    def get_disambiguator(self) -> str:
        return "0"

    @classmethod
    def from_function(cls, py_func: object, py_file: str) -> "_Locator":
        return cls()


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl
