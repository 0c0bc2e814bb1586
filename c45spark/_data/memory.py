"""The memory of this process."""

import ctypes
import platform
from pathlib import Path

import pyarrow as pa

_CGROUP = Path("/sys/fs/cgroup/memory.max")
_M_MMAP_THRESHOLD, _LARGE_BYTES = -3, 1 << 20  # The first is glibc's number for the setting.


def free_bytes() -> float:
    """A container's limit counts too, which the machine's own figure ignores."""
    import psutil

    limit = _CGROUP.read_text().strip() if _CGROUP.exists() else ""
    return float(min(psutil.virtual_memory().available, int(limit) if limit.isdigit() else 2**63))


def release_freed_memory() -> None:
    """Arrow and NumPy have an allocator each, and neither can use what the other has freed."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def use_one_allocator() -> None:
    """Make the whole process use glibc's, and have that hand large arrays back at once."""
    if platform.libc_ver()[0] == "glibc":
        pa.set_memory_pool(pa.system_memory_pool())
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
