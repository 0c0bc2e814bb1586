"""The one rule on deleting: c45spark deletes only what it can show that it wrote.

Each kind of folder says, through an `IsOurs`, which paths in it are c45spark's. Anything else
is refused before work starts. Files are deleted one by one, and folders only when empty, so
even a file that arrives in between is safe.
"""

import posixpath
import re
from collections.abc import Callable

from .._errors import InputError
from .file_system import Files
from .spark_files import ConnectFiles

IsOurs = Callable[[str], object]  # Takes a path as `Files.walk` gives it.

_MOST_NAMED = 3


def require_only_ours(files: Files, folder: str, is_ours: IsOurs, what: str) -> list[str]:
    """Refuse a folder that holds anything but `what`. Returns the files that it holds."""
    paths = files.walk(folder)
    foreign = [path for path in paths if not is_ours(without_checksum(path))]
    if foreign:
        raise in_the_way(folder, foreign, what)
    return [path for path in paths if not path.endswith("/")]


def in_the_way(target: str, foreign: list[str], what: str) -> InputError:
    hidden = len(foreign) - _MOST_NAMED
    more = f" and {hidden:,} more" if hidden > 0 else ""
    return InputError(
        f"{target} holds {', '.join(foreign[:_MOST_NAMED])}{more}, which is not {what} from "
        "c45spark, so it is never replaced. Move that away, or name another place."
    )


def delete_ours(files: Files, folder: str, is_ours: IsOurs) -> None:
    """Delete c45spark's files below the folder, and the folders that this leaves empty."""
    paths = files.walk(folder)
    ours = [path for path in paths if is_ours(without_checksum(path))]
    if isinstance(files, ConnectFiles) and paths and ours == paths:
        files.clear(folder)
    parents = {""} if ours == paths else set()
    for path in ours:
        files.remove(f"{folder}/{path}")
        while path := posixpath.dirname(path):
            parents.add(f"{path}/")
    for parent in sorted(parents, reverse=True):
        files.remove(f"{folder}/{parent}")


def delete_one(files: Files, folder: str, name: str) -> None:
    """Delete the file that c45spark has written under that name."""
    delete_ours(files, folder, lambda path: path == name)


def delete_file(files: Files, path: str) -> None:
    """As `delete_one`, in a folder that may hold too much to list."""
    files.remove(path)


def delete_draft(files: Files, folder: str) -> None:
    """Delete a folder that this process has made under a random name, with all that it holds."""
    try:
        delete_ours(files, folder, lambda _: True)
    except BaseException:
        # An interrupt may come now, and one that came just before can break a call to the JVM.
        delete_ours(files, folder, lambda _: True)
        raise


def without_checksum(path: str) -> str:
    """Hadoop keeps the checksum of a local file NAME in .NAME.crc, which goes with that file."""
    return re.sub(r"(^|/)\.([^/]+)\.crc$", r"\1\2", path)
