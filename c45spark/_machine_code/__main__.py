"""Compile the part that the argument names, and write its file to standard output."""

import importlib
import pkgutil
import sys

from . import parts
from .kernels import KERNELS
from .numba_calls import compile_to_bytes

_ALGORITHM = "c45spark._algorithm"


def main(part: str) -> None:
    folders = importlib.import_module(_ALGORITHM).__path__
    for module in pkgutil.walk_packages(folders, f"{_ALGORITHM}."):
        importlib.import_module(module.name)
    code = {
        kernel.name: [compile_to_bytes(kernel.function, each) for each in kernel.signatures]
        for kernel in KERNELS
        if kernel.part == part
    }
    sys.stdout.buffer.write(parts.packed(part, code))


if __name__ == "__main__":
    main(sys.argv[1])
