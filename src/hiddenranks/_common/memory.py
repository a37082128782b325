"""Refusing what cannot fit in memory before any of it is allocated."""

import contextlib
from pathlib import Path

from hiddenranks._common.errors import InputError
from hiddenranks._common.files import in_words

_SMALL = 1 << 27  # Not worth the asking.
# psutil reports the host's memory inside a container. These hold its own, in cgroups 2 and 1.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require(size: int, what: str) -> None:
    """Refuse `size` bytes if they cannot fit. The system would grant them, and kill us later."""
    if size <= _SMALL:
        return
    most = _available()
    if size > most:
        raise InputError(
            f"{what} would take about {in_words(size)} of memory, and this process can have "
            f"{in_words(most)}"
        )


def _available() -> int:
    import psutil

    limits: list[int] = [psutil.virtual_memory().total]
    if psutil.LINUX:
        process = psutil.Process()
        for kind, used in ((psutil.RLIMIT_AS, process.memory_info().vms), (psutil.RLIMIT_DATA, 0)):
            cap = process.rlimit(kind)[0]
            if cap != psutil.RLIM_INFINITY:
                limits.append(max(cap - used, 0))
        for path in _CONTAINER_LIMITS:
            with contextlib.suppress(OSError, ValueError):  # There is none, or it says "max".
                limits.append(int(Path(path).read_text()))
    return min(limits)
