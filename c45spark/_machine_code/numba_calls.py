"""Every use of Numba. What it does not document is the reason for the bound on its version.

That is the options `_nrt` and `no_cfunc_wrapper`, and the methods `_reduce` and `_rebuild`, by
which its own cache keeps a compiled function.
"""

import pickle
from collections.abc import Callable
from typing import Any, cast

import llvmlite.binding
import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from .signatures import ArgumentType, ArrayOf, Signature, TupleOf

Function = Callable[..., Any]
VERSIONS = f"{numba.__version__} {llvmlite.__version__} {llvmlite.binding.llvm_version_info}"
# Numba's own variable, by which every index of an array is checked.
BOUNDS_CHECK = {"NUMBA_BOUNDSCHECK": "1"} if numba.config.BOUNDSCHECK else {}
# With these variables, the code runs on any processor of the platform and needs no other library.
PORTABLE = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_DISABLE_INTEL_SVML": "1"}

# Kernels never allocate, so Numba can drop reference counting, which makes small calls cheap.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

# The code holds bare addresses of objects that only its result keeps alive.
_loaded: list[Any] = []

# Earlier ones ignore the first fields of a long tuple when they pick the code for a call, and so
# may read an array as another type. An executor's own Numba escapes pip's check.
if numba.version_info.short < (0, 61):
    raise ImportError(f"c45spark needs Numba 0.61 or later, not {numba.__version__}.")


def register_helper(function: Function, inline: bool) -> None:
    register_jitable(forceinline=inline, **_OPTIONS)(function)


def compiled_on_call(function: Function) -> Function:
    """It releases the GIL, so threads run side by side."""
    return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def compile_to_bytes(function: Function, signature: Signature) -> bytes:
    dispatcher: Any = compiled_on_call(function)
    types = tuple(map(_numba_type, signature))
    dispatcher.compile(types)
    result = dispatcher.overloads[types]
    if result.library.has_dynamic_globals:
        raise ValueError(f"{function.__name__} refers to an address in this process.")
    return bytes(serialize.dumps(result._replace(type_annotation="")._reduce()))


def load_from_bytes(code: bytes) -> Function:
    """The result trusts its caller to pass arguments that fit its signature."""
    with global_compiler_lock:
        result = CompileResult._rebuild(cpu_target.target_context, *pickle.loads(code))
    _loaded.append(result)
    return cast(Function, result.entry_point)


def _numba_type(own: ArgumentType) -> Any:
    if isinstance(own, ArrayOf):
        return numba.types.Array(numba.from_dtype(own.element), own.dimensions, own.order)
    if isinstance(own, TupleOf):
        return numba.types.BaseTuple.from_types(list(map(_numba_type, own.fields)), own.kind)
    return numba.from_dtype(own.kind)
