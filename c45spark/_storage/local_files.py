"""This machine's files."""

import ctypes
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .._errors import InputError
from .file_system import Files, new_draft

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # Linux's constants. macOS's RENAME_SWAP is 2 as well.


class LocalFiles(Files):
    def uri(self, path: str) -> str:
        return f"file:{local_path(path).resolve().as_posix()}"

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(local_path(folder)))
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            raise InputError(f"{folder} is a file. Name a folder instead.") from None

    def walk(self, folder: str) -> list[str]:
        found = []
        for name in self.names(folder):
            path = local_path(f"{folder}/{name}")
            if path.is_dir() and not path.is_symlink():
                found += [f"{name}/{below}" for below in self.walk(f"{folder}/{name}") or [""]]
            elif os.path.lexists(path):
                found.append(name)
        return found

    def exists(self, path: str) -> bool:
        return local_path(path).exists()

    def read(self, path: str) -> bytes:
        return local_path(path).read_bytes()

    def create(self, path: str, content: bytes) -> bool:
        target = local_path(path)
        draft = Path(new_draft(str(target.parent)))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            return _publish(draft, target)
        finally:
            draft.unlink(missing_ok=True)

    def replace(self, path: str, content: bytes) -> None:
        self.replace_by(path, lambda draft: draft.write_bytes(content))

    def replace_by(self, path: str, write: Callable[[Path], object]) -> None:
        """`write` fills a draft, which takes the file's place once it is whole."""
        target = local_path(path)
        if target.exists() and not target.is_file():  # A pipe or a terminal cannot be renamed over.
            write(target)
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(new_draft(str(target.parent)))
        try:
            draft.touch()
            _copy_permissions(target, draft)
            write(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def move(self, source: str, target: str) -> None:
        shutil.move(local_path(source), local_path(target))

    def make_folder(self, path: str, like: str | None = None) -> None:
        local_path(path).mkdir(parents=True, exist_ok=True)
        if like:
            _copy_permissions(local_path(like), local_path(path))

    def make_private_folder(self, path: str) -> None:
        local_path(path).mkdir(mode=0o700, parents=True)

    def parent_of(self, folder: str) -> str | None:
        path = local_path(folder).resolve()
        return None if path.is_mount() or path == Path.cwd() else f"file:{path.parent.as_posix()}"

    def exchange(self, one: str, other: str) -> bool:
        first, second = os.fsencode(local_path(one)), os.fsencode(local_path(other))
        library = ctypes.CDLL(None) if os.name == "posix" else None
        if library and hasattr(library, "renameat2"):
            return not library.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _RENAME_EXCHANGE)
        if library and hasattr(library, "renamex_np"):
            return not library.renamex_np(first, second, _RENAME_EXCHANGE)
        return False

    def remove(self, path: str) -> None:
        if path.endswith("/"):
            with suppress(OSError):  # The folder is gone, or not empty.
                local_path(path).rmdir()
        else:
            local_path(path).unlink(missing_ok=True)


def local_path(path: str) -> Path:
    return Path(re.sub("^file:(//)?", "", path))


def _copy_permissions(source: Path, target: Path) -> None:
    """As far as this user and the file system allow: a mounted bucket has none."""
    with suppress(OSError):
        status = source.stat()
        shutil.copystat(source, target)
        os.utime(target)
        if hasattr(os, "chown"):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)


def _publish(draft: Path, target: Path) -> bool:
    try:
        os.link(draft, target)  # Unlike a rename, a link never replaces another writer's file.
    except FileExistsError:
        return False
    except OSError:  # Mounted buckets and shares have no links.
        if target.exists():
            return False
        draft.rename(target)
    return True
