"""Compiling a part in a process of its own.

Numba picks its processor once for a whole process, and the user's own code should keep the
machine's.
"""

import os
import subprocess
import sys
from pathlib import Path

from . import parts
from .numba_calls import BOUNDS_CHECK, PORTABLE


class CompileError(Exception):
    pass


def compile_part(part: str) -> bytes:
    """The content of the part's file."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    package_home = str(Path(__file__).parents[2])
    search_path = {"PYTHONPATH": os.pathsep.join([package_home, *map(str, sys.path)])}
    command = [sys.executable, "-P", "-m", "c45spark._machine_code", part]
    try:
        result = subprocess.run(
            command,
            env=inherited | PORTABLE | BOUNDS_CHECK | search_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as error:
        raise CompileError(f"Python could not be started: {error}") from None
    if not parts.is_whole(part, result.stdout):
        said = result.stderr.decode(errors="replace").strip()
        raise CompileError(said or "The process was killed, or the package has changed.")
    return result.stdout
