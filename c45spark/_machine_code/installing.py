"""Putting the machine code where a package carries it."""

import io
import marshal
import zipfile
from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from .._errors import InputError
from . import parts
from .library import found_or_compiled

# Of a .pyc file that Python uses without a look at its source (PEP 552).
_UNCHECKED_HEADER = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


def write_absent(folder: Path) -> bool:
    """Write the parts that the folder lacks. Returns False if it has them all."""
    absent = [part for part in parts.PARTS if not parts.read(folder, part)]
    if absent:
        folder.mkdir(exist_ok=True)
    for part, file in found_or_compiled(absent).items():
        (folder / parts.file_name(part)).write_bytes(file)
    return bool(absent)


def add_to_package() -> str:
    """Write what the installed package lacks, and say what was done."""
    folder = parts.package_folder()
    if not isinstance(folder, Path):
        raise InputError("c45spark runs from a zip, which it cannot change. Use --zip for another.")
    try:
        has_written = write_absent(folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Run this as the user who installed "
            "c45spark, or use --zip."
        ) from None
    return f"Wrote the machine code to {folder}" if has_written else "The machine code is there."


def package_as_zip() -> bytes:
    """With its machine code, and with bytecode, which Python cannot cache for a zip."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file in _own_files(resources.files("c45spark"), "c45spark"):
            archive.writestr(name, file)
            if name.endswith(".py"):
                bytecode = marshal.dumps(compile(file, name, "exec", dont_inherit=True))
                archive.writestr(f"{name}c", _UNCHECKED_HEADER + bytecode)
        for part, file in found_or_compiled(parts.PARTS).items():
            archive.writestr(f"c45spark/{parts.IN_PACKAGE}/{parts.file_name(part)}", file)
    return content.getvalue()


def _own_files(folder: Traversable, path: str) -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        name = f"{path}/{entry.name}"
        if entry.is_dir() and name != f"c45spark/{parts.IN_PACKAGE}":
            yield from _own_files(entry, name)
        elif entry.is_file() and not name.endswith(".pyc"):
            yield name, entry.read_bytes()
