"""How much more memory this process may take."""

from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup/memory.max")


def free_bytes() -> float:
    """A container's limit counts too, which the machine's own figure ignores."""
    import psutil

    limit = _CGROUP.read_text().strip() if _CGROUP.exists() else ""
    return float(min(psutil.virtual_memory().available, int(limit) if limit.isdigit() else 2**63))
