"""The memory of this process."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pyarrow as pa

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name, which is empty in version 2: the files of its limit and of its use,
# and how the names of its totals start.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
_M_MMAP_THRESHOLD, _LARGE_BYTES = -3, 1 << 20  # The first is glibc's number for the setting.


def free_bytes() -> float:
    """A container's limit counts too, which the machine's own figure ignores."""
    import psutil

    return float(min([psutil.virtual_memory().available, *_free_in_cgroups()]))


def free_in_yarn_container(limit: float) -> float:
    """YARN need not use cgroups. It adds up the container's processes, and ends them all."""
    import psutil

    first_process = os.environ.get("JVM_PID")
    if not (first_process and "CONTAINER_ID" in os.environ):
        return math.inf
    with suppress(psutil.Error):
        first = psutil.Process(int(first_process))
        for process in (first, *first.children(recursive=True)):
            limit -= process.memory_info().rss
    return max(limit, 0)


def _free_in_cgroups() -> Iterator[int]:
    """For this process's group and each above it. A container may see only some of them."""
    if not _OWN_CGROUPS.exists():
        return
    for line in _OWN_CGROUPS.read_text().splitlines():
        _, controller, own = line.split(":", 2)
        if controller in _CGROUP_FILES:
            group = PurePosixPath(own.lstrip("/"))
            for each in (group, *group.parents):
                with suppress(OSError, ValueError):  # It is hidden, or its limit is "max".
                    yield _free_in_cgroup(_CGROUPS / controller / each, *_CGROUP_FILES[controller])


def _free_in_cgroup(folder: Path, limit_file: str, use_file: str, total: str) -> int:
    """Cached files count as used, but the kernel gives them up before it ends a process."""
    limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
    figures = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
    cached = sum(int(figures.get(f"{total}{kind}_file", 0)) for kind in ("active", "inactive"))
    return max(limit - used + cached, 0)


def release_freed_memory() -> None:
    """Arrow and NumPy have an allocator each, and neither can use what the other has freed."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def use_one_allocator() -> None:
    """Make the whole process use glibc's, and have that hand large arrays back at once."""
    if platform.libc_ver()[0] == "glibc":
        pa.set_memory_pool(pa.system_memory_pool())
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
