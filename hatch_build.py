"""Builds the kernels' machine code with the package. If that fails, the package goes without."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_IN_PACKAGE = "c45spark/_machine_code/built"
_WRITE = """
import pathlib, sys
from c45spark._machine_code.installing import write_absent
write_absent(pathlib.Path(sys.argv[1]))
"""


class MachineCodeHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        """Under the package's own bounds, so that a fresh install gets the same versions."""
        needed = self.metadata.core.dependencies
        return [each for each in needed if each.startswith(("numba", "numpy"))]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            self._write(Path(self.root, _IN_PACKAGE))
        elif self._write(Path(self._scratch.name)):
            build_data["force_include"][self._scratch.name] = _IN_PACKAGE
            # The wheel is now only for this Python and platform.
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _write(self, folder: Path) -> bool:
        result = subprocess.run([sys.executable, "-c", _WRITE, folder], cwd=self.root)
        if result.returncode:
            self.app.display_warning("No machine code was built, so the first fit will compile.")
        return result.returncode == 0
