"""This machine's files."""

import os
import re
from contextlib import suppress
from pathlib import Path

from .._errors import InputError
from .files import Files, new_draft


class LocalFiles(Files):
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

    def move(self, source: str, target: str) -> None:
        local_path(source).rename(local_path(target))

    def remove(self, path: str) -> None:
        if path.endswith("/"):
            with suppress(OSError):  # The folder is gone, or not empty.
                local_path(path).rmdir()
        else:
            local_path(path).unlink(missing_ok=True)


def local_path(path: str) -> Path:
    return Path(re.sub("^file:(//)?", "", path))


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
