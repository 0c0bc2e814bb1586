"""What kernels are written with: their decorators, and the types of their arguments.

A kernel never allocates: its caller hands it its arrays. Its annotations must be exact, since
`_machine_code` compiles it for just those types.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .._machine_code.kernels import Kernel
from .._machine_code.numba_calls import register_helper
from .._machine_code.signatures import ArrayOf as ArrayOf

Array = NDArray[Any]
Record = Any  # one element of a structured array, whose fields Numba reads as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

Flags = Annotated[Array, ArrayOf(bool)]
Floats = Annotated[Array, ArrayOf(np.float64)]
FloatTable = Annotated[Array, ArrayOf(np.float64, 2)]
Int32s = Annotated[Array, ArrayOf(np.int32)]
Int32Table = Annotated[Array, ArrayOf(np.int32, 2)]
Int64s = Annotated[Array, ArrayOf(np.int64)]
Int64Table = Annotated[Array, ArrayOf(np.int64, 2)]
UInt32s = Annotated[Array, ArrayOf(np.uint32)]
UInt64s = Annotated[Array, ArrayOf(np.uint64)]
# Bins have the smallest type that holds them. A row's lie together, since passes pick rows.
BinTable = Annotated[
    Array, ArrayOf(np.uint8, 2, "F"), ArrayOf(np.uint16, 2, "F"), ArrayOf(np.uint32, 2, "F")
]
BinOrFloatTable = Annotated[BinTable, ArrayOf(np.float64, 2)]

# Numba compiles a helper again for each literal, and each width of integer, that it is given.
as_int = cast(Callable[[int], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, Kernel(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    register_helper(function, inline=False)
    return function


def inlined(function: Function) -> Function:
    """A helper that is copied into its callers, since passing its arguments costs too much."""
    register_helper(function, inline=True)
    return function
